"""From the network's logits to three nested outlines. Each stays a map of logits, positive inside."""

from typing import Any

import cv2
import numpy as np

from custom_nets.analysis.calibration import OutlineFit
from custom_nets.errors import InputError

STYLES = {"tight": -1, "standard": 0, "generous": 1}
SINGLE_OUTLINE_GAP = 2.0  # In logits, between the styles of a network that gives one outline.


def check_style(name: str) -> str:
    if name not in STYLES:
        raise InputError(f"The outline is one of {', '.join(STYLES)}, not {name!r}.")
    return name


def sigmoid(logits: Any) -> Any:
    return 0.5 + 0.5 * np.tanh(0.5 * logits)


def styled(outlines: Any, style: float) -> Any:
    """The logits at any style, along the line through tight, middle and generous. Takes (..., 1 or 3, H, W)."""
    if outlines.shape[-3] == 1:
        return outlines[..., 0, :, :] + style * SINGLE_OUTLINE_GAP
    middle = outlines[..., 1, :, :]
    return middle + abs(style) * (outlines[..., 2 if style > 0 else 0, :, :] - middle)


def _label(mask: np.ndarray, diagonals_join: bool = True) -> tuple[np.ndarray, int]:
    """The connected regions, numbered from 1, and how many there are."""
    labels, regions = cv2.connectedComponents(mask.view(np.uint8), connectivity=8 if diagonals_join else 4)
    return regions, labels - 1


def strongest_region(logits: np.ndarray) -> tuple[np.ndarray, float]:
    """The connected region with the most probability, and the next one's as a share of that."""
    regions, count = _label(logits > 0)
    if count < 2:
        return regions > 0, 0.0
    masses = np.bincount(regions.ravel(), sigmoid(logits).ravel())[1:]
    second, first = np.sort(masses)[-2:]
    return regions == masses.argmax() + 1, float(second / first)


def tidy(logits: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Drops whatever does not touch `region`, and fills holes."""
    inside = logits > 0
    parts, count = _label(inside)
    kept = np.bincount(parts[region & inside], minlength=count + 1).astype(bool)[parts]
    skin, count = _label(~kept, diagonals_join=False)
    rim = np.concatenate([skin[0], skin[-1], skin[:, 0], skin[:, -1]])
    kept |= ~np.bincount(rim, minlength=count + 1).astype(bool)[skin]
    return np.where(kept == inside, logits, np.where(kept, np.float32(1), np.float32(-1)))


def signed_distance(logits: np.ndarray, aspect: float) -> np.ndarray:
    """Distance from the outline, positive inside, as a share of the photo's mean side. `aspect` is width / height."""
    from scipy import ndimage  # It takes longer to import than a photo takes to segment.

    inside = logits > 0
    if inside.all() or not inside.any():
        return np.where(inside, np.float32(2), np.float32(-2))
    pitch = (aspect**-0.5 / inside.shape[0], aspect**0.5 / inside.shape[1])
    inward, outward = (ndimage.distance_transform_edt(side, pitch) for side in (inside, ~inside))
    distance = np.where(inside, inward - min(pitch) / 2, min(pitch) / 2 - outward)
    return ndimage.gaussian_filter(distance, 0.8).astype(np.float32)


def reach(fit: OutlineFit, standard: np.ndarray) -> float:
    """How far `fit` moves the outline, in the units of `signed_distance`."""
    return fit.margin + fit.growth * float(np.sqrt((standard > 0).mean() / np.pi))


class Outlines:
    """One photo's outlines under a calibration."""

    def __init__(self, outlines: np.ndarray, fit: OutlineFit, aspect: float, surely_a_lesion: bool = False) -> None:
        self.fit, self.aspect = fit, aspect
        peak = float(styled(outlines, fit.style).max())
        # Where there is a lesion but no pixel reaches even odds, outline what is half as likely as the likeliest.
        self.faint = surely_a_lesion and peak <= 0
        self._outlines = outlines + np.float32(np.log1p(2 * np.exp(-max(peak, -30)))) if self.faint else outlines
        self.untouched = styled(self._outlines, fit.style)
        self._region, self.runner_up = strongest_region(self.untouched)
        self.middle = self._tidied(self.untouched)

    def unmoved(self, step: int) -> np.ndarray:
        """The outline a style tighter (-1) or more generous (1) than the standard one, before any margin."""
        if step == 0:
            return self.middle
        other = self._tidied(styled(self._outlines, self.fit.style + step))
        return np.maximum(other, self.middle) if step > 0 else np.minimum(other, self.middle)

    def logits(self, name: str) -> np.ndarray:
        logits = self.unmoved(STYLES[check_style(name)])
        if not (self.fit.margin or self.fit.growth):
            return logits
        distance = signed_distance(logits, self.aspect) + reach(self.fit, self.middle)
        return (distance * max(logits.shape)).astype(np.float32)  # A logit a pixel, about the network's own slope.

    def _tidied(self, logits: np.ndarray) -> np.ndarray:
        return tidy(logits, self._region) if self.fit.single_lesion else logits


def jaccard(first: np.ndarray, second: np.ndarray) -> float:
    """Of two bool masks; two empty ones agree."""
    union = np.count_nonzero(first | second)
    return np.count_nonzero(first & second) / union if union else 1.0
