"""Reduced copies of labelled photos, decoded once and kept on disk."""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from custom_nets.data.layouts import Case
from custom_nets.errors import InputError
from custom_nets.files import atomic, cache_folder, stamp
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.hashing import picture_hash
from custom_nets.imaging.masks import read_truth
from custom_nets.imaging.photos import Size, read_photo
from custom_nets.parallel import each_or_stop

FORMAT_VERSION = 1  # Part of every key: raise it when reading or reducing changes.


@dataclass(frozen=True)
class Reduced:
    """A case whose reduced copy is in the cache."""

    case: Case
    file: Path
    picture_hash: str

    def pixels(self) -> np.ndarray:
        """(4, height, width) uint8: red, green, blue and the share of lesion."""
        with np.load(self.file) as stored:
            return stored["pixels"]


def reduce_cases(cases: Sequence[Case], size: Size) -> list[Reduced]:
    """Stops, with the files named, if any photo or mask cannot be used."""
    return each_or_stop(lambda case: reduce_case(case, size), cases, "Reading photos")


def reduce_case(case: Case, size: Size) -> Reduced:
    try:
        key = json.dumps([FORMAT_VERSION, stamp(case.photo), stamp(case.mask), list(size)])
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
    digest = hashlib.sha256(key.encode()).hexdigest()
    file = cache_folder("photos") / digest[:2] / f"{digest[2:34]}.npz"
    try:
        with np.load(file) as stored:
            return Reduced(case, file, stored["picture_hash"].item())
    except OSError, EOFError, ValueError, zipfile.BadZipFile:
        photo = read_photo(case.photo, size)
    pixels = np.concatenate([photo.pixels, reduce_mask(read_truth(case.mask, photo), size)[None]])
    reduced = Reduced(case, file, picture_hash(photo.pixels))
    with atomic(file) as partial:
        np.savez(partial, pixels=pixels, picture_hash=reduced.picture_hash)
    return reduced
