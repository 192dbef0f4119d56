"""The studies folder: every photo that `dermseg segment` takes, and labels kept as PNG masks in `labels/final`."""

import hashlib
import json
import re
import shutil
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any

from monailabel.datastore.local import LocalDatastore

from custom_nets.data.discovery import find_pictures, name_key
from custom_nets.data.layouts import Case
from custom_nets.errors import InputError
from custom_nets.files import atomic, stamp
from custom_nets.imaging.masks import write_grey
from custom_nets.imaging.photos import read_photo, read_whole_photo
from custom_nets.imaging.pictures import DICOM, NIFTI, SUFFIXES, open_picture, orientation, stem
from custom_nets.label.launch import STATE
from custom_nets.label.viewer_files import itk_header, read_label

VIEWERS_READ = (".jpg", ".jpeg", ".png", ".bmp")


class PhotoStore(LocalDatastore):
    """A photo's id is its path in the folder without the extension, or with it where two photos differ only in that."""

    def __init__(self, studies: str) -> None:
        self.root = Path(studies)
        self._whole_names: set[str] = set()
        self._changing = threading.RLock()
        super().__init__(studies, extensions=[f"*{suffix}" for suffix in SUFFIXES])

    def photo(self, image_id: str) -> Path:
        if image_id not in self._datastore.objects:
            self.refresh()
        if image_id not in self._datastore.objects:
            raise InputError(f"There is no photo with the id {image_id!r}.")
        return self.root / (image_id + self._datastore.objects[image_id].image.ext)

    def labelled_cases(self) -> list[Case]:
        self.refresh()
        return [Case(i, self.photo(i), Path(self.get_label_uri(i, "final"))) for i in sorted(self.get_labeled_images())]

    def get_image_uri(self, image_id: str) -> str:
        """What a viewer is given: an upright PNG copy if it would show the photo turned, or not at all."""
        if image_id not in self._datastore.objects:
            return ""
        photo = self.photo(image_id)
        if photo.name.lower().endswith((*NIFTI, *DICOM)) and itk_header(photo) is not None:
            return str(photo)
        with open_picture(photo) as image:
            if photo.suffix.lower() in VIEWERS_READ and orientation(image) == 1 and image.mode != "CMYK":
                return str(photo)
        key = hashlib.sha256(json.dumps(stamp(photo)).encode()).hexdigest()[:16]
        copy = self.root / STATE / "upright" / key / f"{stem(photo)}.png"
        if not copy.exists():
            with atomic(copy) as partial:
                read_whole_photo(photo).save(partial, "PNG", compress_level=1)
        return str(copy)

    def get_image_info(self, image_id: str) -> dict[str, Any]:
        shown = self.get_image_uri(image_id)
        return super().get_image_info(image_id) | ({"path": shown, "name": Path(shown).name} if shown else {})

    def json(self) -> Any:
        self.refresh()
        return super().json()

    def refresh(self) -> None:
        with self._changing:
            super().refresh()

    def add_image(self, image_id: str, image_filename: str, image_info: dict[str, Any]) -> str:
        self.refresh()
        taken = {name_key(stem(self.photo(each))) for each in self.list_images() if "/" not in each}
        if not re.fullmatch(r"[^./\\][^/\\]*", image_id) or name_key(image_id) in taken:
            raise InputError(
                f"The id {image_id!r} is taken, or is not a plain file name. Photos are never overwritten."
            )
        read_photo(image_filename)
        with self._changing:
            return super().add_image(image_id, image_filename, image_info)

    def save_label(self, image_id: str, label_filename: str, label_tag: str, label_info: dict[str, Any]) -> str:
        tag = getattr(label_tag, "value", label_tag)
        if not re.fullmatch(r"[\w-]+", tag):
            raise InputError(f"{tag!r} is not a plain name for a label's tag.")
        photo = read_photo(self.photo(image_id))
        try:
            mask = read_label(Path(label_filename), photo, Path(self.get_image_uri(image_id)))
        except InputError as error:
            raise InputError(re.sub(rf"{re.escape(label_filename)}(\.png)?", "The label", str(error))) from None
        with self._changing, tempfile.TemporaryDirectory() as scratch:
            if earlier := self.get_label_uri(image_id, tag):
                kept = self.root / STATE / "replaced" / f"{time.time_ns()}-{Path(earlier).name}"
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(earlier, kept)
            (self.root / "labels" / tag / image_id).parent.mkdir(parents=True, exist_ok=True)
            write_grey(Path(scratch, "label.png"), mask)
            return super().save_label(image_id, str(Path(scratch, "label.png")), tag, label_info)

    def _list_files(self, path: str, patterns: Any) -> dict[str, str]:
        pictures = find_pictures(Path(path))
        if Path(path) == self.root:
            pictures = [picture for picture in pictures if not picture.is_mask]
            stems = Counter((picture.path.parent, picture.key) for picture in pictures)
            # A photo that already has its short id keeps it, and its label, when a namesake arrives.
            known = {name + entry.image.ext for name, entry in self._datastore.objects.items() if entry.image.ext}
            self._whole_names = {p.relative.as_posix() for p in pictures if stems[p.path.parent, p.key] > 1} - known
        return {picture.relative.as_posix(): picture.relative.as_posix() for picture in pictures}

    def _add_non_existing_labels(self, tag: str) -> int:
        self._whole_names = set()  # The label `a.png` is not the photo `a.png`.
        return super()._add_non_existing_labels(tag)

    def _to_id(self, file: str) -> tuple[str, str]:
        if file in self._whole_names:
            return file, ""
        extension = Path(file).name.removeprefix(stem(Path(file)))
        return file.removesuffix(extension), extension
