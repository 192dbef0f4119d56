"""Reduced copies of labelled photos, decoded once and kept on disk."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from custom_nets.data.layouts import Case
from custom_nets.errors import InputError
from custom_nets.files import cache_folder, stamp, write_bytes
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.hashing import picture_hash
from custom_nets.imaging.masks import read_truth
from custom_nets.imaging.photos import Size, read_photo
from custom_nets.parallel import each_or_stop

FORMAT_VERSION = 1  # Part of every key: raise it when reading or reducing changes.
HASH_DIGITS = 64  # A file is the picture hash and then the bare pixels: an `.npz` takes ten times as long to open.


@dataclass(frozen=True)
class Reduced:
    """A case whose reduced copy is in the cache."""

    case: Case
    file: Path
    size: Size
    picture_hash: str

    def pixels(self) -> np.ndarray:
        """(4, height, width) uint8: red, green, blue and the share of lesion."""
        file = self.file if self.file.exists() else reduce_case(self.case, self.size).file  # A cache may be cleared.
        return np.fromfile(file, np.uint8, offset=HASH_DIGITS).reshape(4, *self.size)


def reduce_cases(cases: Sequence[Case], size: Size) -> list[Reduced]:
    """Stops, with the files named, if any photo or mask cannot be used."""
    return each_or_stop(lambda case: reduce_case(case, size), cases, "Reading photos")


def reduce_case(case: Case, size: Size) -> Reduced:
    try:
        key = json.dumps([FORMAT_VERSION, stamp(case.photo), stamp(case.mask), list(size)])
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    digest = hashlib.sha256(key.encode()).hexdigest()
    file = cache_folder("photos") / digest[:2] / digest[2:34]
    with suppress(OSError), file.open("rb") as stored:
        if file.stat().st_size == HASH_DIGITS + 4 * size[0] * size[1]:
            return Reduced(case, file, size, stored.read(HASH_DIGITS).decode())
    photo = read_photo(case.photo, size)
    mask = reduce_mask(read_truth(case.mask, photo), size)
    reduced = Reduced(case, file, size, picture_hash(photo.pixels))
    write_bytes(file, reduced.picture_hash.encode() + photo.pixels.tobytes() + mask.tobytes())
    return reduced
