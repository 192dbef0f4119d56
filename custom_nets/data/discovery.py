"""Which files in a folder are photos and which are masks, by the names that data sets and people give them."""

import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from custom_nets.errors import InputError
from custom_nets.imaging.pictures import SUFFIXES, stem

OUTPUT_MARKER = ".dermseg"  # In every folder of results that we write, beside some of these:
OUTPUT_FOLDERS = ("masks", "probabilities", "explanations", "nifti", "dicom", "geojson", "report_files")
MASK_WORDS = frozenset(
    ["mask", "masks", "label", "labels", "groundtruth", "gt", "truth", "segmentation", "segmentations", "annotations"]
)
PHOTO_WORDS = frozenset(["image", "images", "img", "imgs", "photo", "photos", "input", "data"])
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_FILLER = re.compile(r"(isic|isbi|part|task|v|)\d*|set|split|ground")
_MASK_SUFFIX = re.compile(r"[_\-. ](segmentation|mask|lesion|seg|gt|label|pred|prediction)$", re.IGNORECASE)
_JUNK_FILE = re.compile(r"_superpixels$|_attribute_")
_JUNK_FOLDER = re.compile(r"\..*|__macosx|@eadir|imd\d+_roi")


@dataclass(frozen=True)
class Picture:
    """A picture file, and what its place under the searched folder says about it."""

    path: Path
    relative: Path
    is_mask: bool

    @cached_property
    def name(self) -> str:
        """The stem; a mask's without an ending such as `_segmentation`."""
        return _MASK_SUFFIX.sub("", stem(self.path)) if self.is_mask else stem(self.path)

    @cached_property
    def key(self) -> str:
        return name_key(stem(self.path))

    @cached_property
    def bare_key(self) -> str:
        """The key without an ending such as `_segmentation`."""
        return _MASK_SUFFIX.sub("", self.key)

    @cached_property
    def split(self) -> str | None:
        for folder in reversed(self.relative.parts[:-1]):
            words = [w for w in _words(folder) if w not in MASK_WORDS | PHOTO_WORDS and not _FILLER.fullmatch(w)]
            if len(words) == 1 and words[0] in SPLIT_WORDS:
                return SPLIT_WORDS[words[0]]
        return None

    @cached_property
    def context(self) -> tuple[str, ...]:
        """The words of its folders, which tell apart two files of one name."""
        return tuple(
            w for folder in self.relative.parts[:-1] for w in _words(folder) if w not in MASK_WORDS | PHOTO_WORDS
        )


def name_key(name: str) -> str:
    """A name as it is compared: letter case and the composition of accents do not count."""
    return unicodedata.normalize("NFC", name).casefold()


def walk(root: Path) -> Iterator[Path]:
    """Every file under `root` in a fixed order, but for hidden files, junk folders and our own earlier output."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    seen: set[str] = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            folders.clear()
            continue
        seen.add(real)
        if OUTPUT_MARKER in folders:
            folders[:] = set(folders) - set(OUTPUT_FOLDERS)
        folders[:] = sorted(name for name in folders if not _JUNK_FOLDER.fullmatch(name.lower()))
        if Path(folder).name == "labels" and "original" in folders:
            folders.remove("original")  # MONAI Label keeps a model's unchecked proposals there.
        yield from (Path(folder, name) for name in sorted(files) if not name.startswith("."))


def find_pictures(root: Path) -> list[Picture]:
    paths = [
        path
        for path in walk(root)
        if path.name.lower().endswith(SUFFIXES) and not _JUNK_FILE.search(stem(path).lower())
    ]
    keys = {(path.parts[:-1], name_key(stem(path))) for path in paths}
    pictures = []
    for path in paths:
        relative, key = Path(*path.parts[len(root.parts) :]), name_key(stem(path))
        bare = _MASK_SUFFIX.sub("", key)
        beside_its_photo = bare != key and (path.parts[:-1], bare) in keys
        is_mask = beside_its_photo or key.endswith("_segmentation") or _in_mask_folder(relative)
        pictures.append(Picture(path, relative, is_mask))
    return pictures


@lru_cache(maxsize=1024)
def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name_key(name)))


def _in_mask_folder(relative: Path) -> bool:
    """The innermost folder whose name says either decides."""
    for folder in reversed(relative.parts[:-1]):
        words = _words(folder)
        if re.fullmatch(r"imd\d+_lesion", folder.lower()):
            return True
        if words and words[-1] in PHOTO_WORDS and words[0] not in MASK_WORDS:
            return False
        if MASK_WORDS.intersection(words):
            return True
    return False
