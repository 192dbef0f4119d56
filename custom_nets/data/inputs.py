"""The photos that a user points at: files, folders or both."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from custom_nets.data.discovery import Picture, find_pictures
from custom_nets.data.pairing import unique_names
from custom_nets.errors import InputError, listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class InputPhoto:
    path: Path
    image: str  # Its path below what was given, as `results.csv` shows it.
    name: str  # What its outputs are named after; no two photos share one.


def find_photos(paths: Sequence[Path]) -> list[InputPhoto]:
    """A named file is always taken. In a folder, masks, junk and our own earlier output are passed over."""
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"No such file or folder: {listed(absent)}.")
    given = [Path(os.path.normpath(path.absolute())) for path in paths]
    common = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given]))
    found: dict[Path, Picture] = {}
    masks = []
    for path in given:
        for picture in find_pictures(path) if path.is_dir() else [Picture(path, path, is_mask=False)]:
            if picture.is_mask:
                masks.append(picture.relative)
            else:
                found[picture.path] = replace(picture, relative=picture.path.relative_to(common))
    if not found:
        raise InputError(
            f"No photos were found in {listed(paths)}. Files that are named or filed as masks do not count."
        )
    if masks:
        logger.warning("Passing over files that are named or filed as masks (%d): %s.", len(masks), listed(masks, 1))
    pictures = list(found.values())
    return [
        InputPhoto(p.path, p.relative.as_posix(), name)
        for p, name in zip(pictures, unique_names(pictures), strict=True)
    ]
