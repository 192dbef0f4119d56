"""`report.html`: a summary, plots, tables and a gallery, in a page that opens offline."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from custom_nets.analysis.contours import polygons
from custom_nets.files import write_bytes
from custom_nets.imaging.photos import Photo

FRAME = 1000  # Outlines are drawn in a square of this side, which the page stretches over each photo.
MOST_POINTS = 90


@dataclass(frozen=True)
class Histogram:
    title: str
    values: Sequence[float]
    low: float
    high: float

    @property
    def counts(self) -> list[int]:
        return np.histogram(np.clip(self.values, self.low, self.high), 20, (self.low, self.high))[0].tolist()


@dataclass(frozen=True)
class Table:
    title: str
    rows: list[list[str]]  # The first is the header.
    note: str = ""


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    tiles: list[tuple[str, str, str]]  # A figure, its name and a remark.
    cards: list[
        dict[str, Any]
    ]  # Worst first: `name`, `flags`, `values` in the order of `fields`, and `picture`'s keys.
    fields: list[str]  # The first two show on every card.
    plots: list[Histogram]
    tables: list[Table] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    shows_truth: bool = False

    def write(self, folder: Path) -> None:
        from jinja2 import Environment, PackageLoader

        templates = Environment(loader=PackageLoader("custom_nets.reports"), autoescape=True)
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        html = templates.get_template("report.html").render(page=self, frame=FRAME)
        write_bytes(folder / "report.html", html.encode(errors="backslashreplace"))


def picture(
    folder: Path, name: str, photo: Photo | None, size: tuple[int, ...], **outlines: np.ndarray
) -> dict[str, Any]:
    """Saves the photo's thumbnail, and returns what a card needs to draw these logit maps over it."""
    card: dict[str, Any] = {"aspect": round(size[1] / size[0], 3)}
    if photo is not None:
        card["photo"] = f"report_files/{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:20]}.jpg"
        thumbnail = io.BytesIO()
        photo.preview.save(thumbnail, "JPEG", quality=85)
        write_bytes(folder / card["photo"], thumbnail.getbuffer())
    return card | {key: _svg_path(logits) for key, logits in outlines.items()}


def rounded(value: Any) -> Any:
    return round(value, 3 if abs(value) < 1 else 2 if abs(value) < 100 else None) if isinstance(value, float) else value


def _svg_path(logits: np.ndarray) -> str:
    rings = sorted((ring for region in polygons(logits, (FRAME, FRAME)) for ring in region), key=len, reverse=True)[:20]
    steps = (
        np.diff(ring[:-1][:: -(-len(ring) // MOST_POINTS)].round().astype(int), axis=0, prepend=0) for ring in rings
    )
    return "".join(
        f"M{' '.join(map(str, s[0]))}l{' '.join(map(str, s[1:].ravel().tolist()))}z" for s in steps if len(s) > 2
    )
