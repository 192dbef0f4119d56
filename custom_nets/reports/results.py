"""The output folder of a segmenting run, for the command and the bundles alike. A killed run resumes from it."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from custom_nets.analysis.familiarity import TrainingPhotos
from custom_nets.analysis.measurements import Measurements
from custom_nets.analysis.model_info import ModelInfo
from custom_nets.analysis.segmentation import Segmentation
from custom_nets.data.discovery import OUTPUT_MARKER
from custom_nets.data.inputs import InputPhoto
from custom_nets.data.outputs import claim_output
from custom_nets.errors import InputError, listed
from custom_nets.files import stamp, write_bytes, write_json
from custom_nets.imaging.masks import write_grey, write_outline
from custom_nets.imaging.pictures import DICOM
from custom_nets.reports import outlines
from custom_nets.reports.page import picture
from custom_nets.reports.segment_page import segment_page
from custom_nets.reports.tables import write_csv

FORMATS = ("nifti", "dicom", "geojson", "coco")


@dataclass(frozen=True)
class Options:
    outline: str = "standard"
    report: bool = True
    explain: bool = False
    probabilities: bool = False
    formats: tuple[str, ...] = ()  # Beside the PNG.
    spacing_mm: float | None = None

    def __post_init__(self) -> None:
        if unknown := set(self.formats) - set(FORMATS):
            raise InputError(f"The formats are {', '.join(FORMATS)}, not {listed(unknown)}.")
        object.__setattr__(self, "formats", tuple(sorted(set(self.formats))))  # Their order is no change of settings.


class Results:
    """`add` may be called from several threads, and by several processes that each have their own `part`."""

    def __init__(
        self, folder: Path, photos: Sequence[InputPhoto], info: ModelInfo, options: Options, part: int = 0
    ) -> None:
        self.folder, self.photos, self.info, self.options = folder, photos, info, options
        self._journal = folder / OUTPUT_MARKER / f"rows-{part}.jsonl"
        self._writing = threading.Lock()
        self._training = TrainingPhotos(info)
        if "dicom" in options.formats and (others := [p.image for p in photos if p.path.suffix.lower() not in DICOM]):
            raise InputError(f"A DICOM Segmentation must refer to a DICOM photo, and these are not: {listed(others)}.")

    @contextmanager
    def claim(self, model_digest: str) -> Iterator[None]:
        with claim_output(self.folder, {"the command": "segment", "the model": model_digest, **asdict(self.options)}):
            given = {photo.name: photo.image for photo in self.photos}
            rows = recorded_rows(self.folder).items()
            if foreign := [row["image"] for name, row in rows if given.get(name) != row["image"] and not row["error"]]:
                raise InputError(
                    f"{self.folder} holds results of other photos ({listed(foreign, 3)}). Choose a new folder."
                )
            yield

    def pending(self) -> list[InputPhoto]:
        """The photos that are not done yet, failed before, or have changed since."""
        rows = recorded_rows(self.folder)

        def is_done(photo: InputPhoto) -> bool:
            row = rows.get(photo.name)
            return bool(
                row and not row["error"] and row["stamp"] == _stamp(photo) and self._paths(photo)["masks"].exists()
            )

        return [photo for photo in self.photos if not is_done(photo)]

    def add(self, photo: InputPhoto, result: Segmentation | InputError) -> None:
        row: dict[str, Any] = {"name": photo.name, "image": photo.image, "stamp": _stamp(photo), "error": ""}
        try:
            if isinstance(result, InputError):
                raise result
            row |= self._write(photo, result)
        except InputError as error:
            row["error"] = str(error).replace(str(photo.path), photo.image)
            for path in self._paths(photo).values():  # From before the photo changed.
                path.unlink(missing_ok=True)
        with self._writing, self._journal.open("a", encoding="ascii") as journal:
            journal.write(f"\n{json.dumps(row)}")  # The new line ends whatever a killed run left half written.

    def finish(self, model_name: str) -> list[dict[str, Any]]:
        recorded = recorded_rows(self.folder)
        rows = [recorded[photo.name] for photo in self.photos]
        columns = [
            "image",
            "lesion",
            "expected_jaccard",
            "review",
            "review_reason",
            *["eica"] * bool(self.info.calibration.eica),
        ]
        columns += [*(field.name for field in fields(Measurements)), "width", "height", "trained_on", "mask", "error"]
        write_csv(self.folder / "results.csv", columns, rows)
        if "coco" in self.options.formats:
            write_json(self.folder / "coco.json", outlines.coco(row for row in rows if not row["error"]))
        if self.options.report:
            segment_page(rows, model_name, self.options.outline).write(self.folder)
        return rows

    def _paths(self, photo: InputPhoto) -> dict[str, Path]:
        endings = {"masks": "segmentation.png", "probabilities": "probability.png", "explanations": "explanation.png"}
        endings |= {"nifti": "segmentation.nii.gz", "dicom": "segmentation.dcm", "geojson": "segmentation.geojson"}
        return {kind: self.folder / kind / f"{photo.name}_{ending}" for kind, ending in endings.items()}

    def _write(self, photo: InputPhoto, result: Segmentation) -> dict[str, Any]:
        paths, options, size = self._paths(photo), self.options, result.photo.size
        write_outline(paths["masks"], result.logits, size)
        row: dict[str, Any] = {
            "lesion": result.lesion,
            "expected_jaccard": result.expected_jaccard,
            "review": result.review,
            "review_reason": "; ".join(result.review_reasons),
            "eica": result.eica,
            **asdict(result.measurements),
            "height": size[0],
            "width": size[1],
            "trained_on": self._training.include(photo.name, result.photo),
            "mask": paths["masks"].relative_to(self.folder).as_posix(),
        }
        if options.report:
            row["card"] = picture(self.folder, photo.name, result.photo, size, outline=result.logits)
        if options.probabilities:
            write_grey(paths["probabilities"], np.rint(result.probability * 255).astype(np.uint8))
        if options.explain:
            from custom_nets.reports.explanations import explanation

            write_bytes(paths["explanations"], explanation(result))
        if "nifti" in options.formats:
            from custom_nets.imaging.nifti import write_nifti_mask

            write_nifti_mask(paths["nifti"], result.mask, photo.path, result.photo.spacing_mm)
        if "dicom" in options.formats:
            from custom_nets.imaging.dicom import write_dicom_segmentation

            write_dicom_segmentation(paths["dicom"], result.mask, photo.path)
        if "geojson" in options.formats:
            write_bytes(paths["geojson"], json.dumps(outlines.geojson(result)).encode())
        if "coco" in options.formats:
            row["rings"] = [ring.tolist() for ring in outlines.outer_rings(result.logits, size)]
        return row


def recorded_rows(folder: Path) -> dict[str, dict[str, Any]]:
    """The latest row of each photo that a segmenting run has worked on, by name."""
    rows = {}
    for journal in sorted((folder / OUTPUT_MARKER).glob("rows-*.jsonl"), key=lambda path: path.stat().st_mtime_ns):
        for line in journal.read_bytes().splitlines():
            with suppress(ValueError):
                row = json.loads(line)
                rows[row["name"]] = row
    return rows


def _stamp(photo: InputPhoto) -> list[str | int]:
    """Without the path, so that the photos' folder may move."""
    return stamp(photo.path)[1:] if photo.path.exists() else []
