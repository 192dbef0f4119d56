"""A lesion's size, shape and colour. These are measurements, never a diagnosis."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from custom_nets.analysis.asymmetry import asymmetry
from custom_nets.analysis.colour import to_lab
from custom_nets.analysis.contours import polygons, ring_area
from custom_nets.imaging.geometry import mask_runs
from custom_nets.imaging.photos import Photo

PATCH_RADIUS = 20  # Colour is measured on a patch in which every lesion has this many pixels of radius.
_DIRECTIONS = np.stack([f(np.linspace(0, np.pi, 120, endpoint=False)) for f in (np.cos, np.sin)])


@dataclass(frozen=True)
class Measurements:
    """Millimetres are None without a pixel spacing; all but the area is None without a lesion."""

    area_px: int = 0
    perimeter_px: float | None = None
    diameter_px: float | None = None  # The longest.
    area_mm2: float | None = None
    perimeter_mm: float | None = None
    diameter_mm: float | None = None
    border_irregularity: float | None = None  # Perimeter squared over 4 pi area: 1 for a circle.
    asymmetry: float | None = None  # 0 to 2.
    colour_spread: float | None = None  # Root mean square CIELAB distance from the lesion's mean colour.
    contrast: float | None = None  # CIELAB distance between the lesion's median colour and the nearby skin's.
    touches_frame: bool | None = None


def measure(photo: Photo, logits: np.ndarray) -> Measurements:
    """Measures the region where `logits`, a map of any size over the photo's frame, is positive."""
    area_px = int(mask_runs(logits, photo.size)[1::2].sum())
    if not area_px:
        return Measurements()
    rings = [ring for region in polygons(logits, photo.size) for ring in region]
    pitch = np.array(photo.spacing_mm[::-1] if photo.spacing_mm else (1.0, 1.0))  # x, y
    perimeter_px, diameter_px = _lengths(rings)
    perimeter, diameter = _lengths([ring * pitch for ring in rings])
    area = max(abs(sum(map(ring_area, rings))), 1e-6) * pitch.prod()

    lab, inside = _patch(photo, logits, np.concatenate(rings), np.sqrt(area / np.pi) / pitch)
    core = inside >= min(0.99, inside.max())
    eroded = cv2.erode(core.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=[0]) > 0
    lesion = lab[eroded if eroded.any() else core]
    skin = lab[(cv2.dilate(inside, np.ones((5, 5))) < 0.01) & (lab[..., 0] > 12)]  # Not the black of dark corners.
    known = photo.spacing_mm is not None
    return Measurements(
        area_px,
        perimeter_px,
        diameter_px,
        float(area_px * pitch.prod()) if known else None,
        perimeter if known else None,
        diameter if known else None,
        float(perimeter**2 / (4 * np.pi * area)),
        asymmetry(lab, inside) if inside.any() else None,
        float(np.sqrt(lesion.var(0).sum())),
        float(np.linalg.norm(np.median(lesion, 0) - np.median(skin, 0))) if len(skin) else None,
        bool(max(logits[0].max(), logits[-1].max(), logits[:, 0].max(), logits[:, -1].max()) > 0),
    )


def _lengths(rings: list[np.ndarray]) -> tuple[float, float]:
    perimeter = sum(np.linalg.norm(np.diff(ring, axis=0), axis=1).sum() for ring in rings)
    return float(perimeter), float(np.ptp(np.concatenate(rings) @ _DIRECTIONS, axis=0).max())


def _patch(photo: Photo, logits: np.ndarray, outline: np.ndarray, radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """CIELAB and the share of lesion around the outline, in square pixels. `radius` is in pixels along x and y."""
    frame = np.array(photo.size[::-1])
    low, high = np.maximum(outline.min(0) - 0.45 * radius, 0), np.minimum(outline.max(0) + 0.45 * radius, frame)
    counts = (high - low) / radius * PATCH_RADIUS
    width, height = np.maximum(counts * min(1, 192 / counts.max()), 2).round().astype(int).tolist()

    def cut(image: Image.Image, zoom: int) -> Image.Image:
        left, top, right, bottom = (np.array([low, high]) / frame * image.size).ravel().tolist()
        return image.resize((width * zoom, height * zoom), Image.Resampling.BILINEAR, (left, top, right, bottom))

    inside = (np.asarray(cut(Image.fromarray(logits), 2)) > 0).reshape(height, 2, width, 2).mean((1, 3), np.float32)
    return to_lab(np.asarray(cut(photo.preview, 1))), inside
