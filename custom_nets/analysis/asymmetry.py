"""Asymmetry after dermoscopy's ABCD rule: of outline, colour and structure, about two perpendicular axes."""

import cv2
import numpy as np

ANGLES, RINGS = 72, 20
# The mismatches at which each cue counts as half asymmetric. They are set by eye, not fitted to any grades.
HALF_OUTLINE = 0.18  # The share of the lesion that its mirror image does not cover.
HALF_COLOUR = 12.0  # Mean CIELAB distance between mirrored points.
HALF_STRUCTURE = 1.6  # Mean difference in local texture, in units of lightness.

_AROUND = np.arange(ANGLES)
_MIRRORED = (_AROUND[:, None] - _AROUND) % ANGLES  # For each of ANGLES axes in a half turn, where each angle lands.


def asymmetry(lab: np.ndarray, inside: np.ndarray) -> float:
    """From 0 to 2, a point an axis. As the rule asks, the axes are placed where the score is lowest.

    `lab` is (H, W, 3) and `inside` the share of lesion in each pixel; the pixels are square, and the lesion fills
    about the same part of the picture whatever the photo's resolution.
    """
    rows, columns = np.ogrid[: inside.shape[0], : inside.shape[1]]
    centre = [float((axis * inside).sum() / inside.sum()) for axis in (rows, columns)]
    extent = np.max(np.hypot(rows - centre[0], columns - centre[1]) * (inside > 0.5)) + 1
    radii, turn = (np.arange(RINGS) + 0.5) / RINGS * extent, _AROUND[:, None] * 2 * np.pi / ANGLES
    y, x = np.array([centre[0] + radii * np.sin(turn), centre[1] + radii * np.cos(turn)], np.float32)

    # Cues are averaged over the lesion's own pixels, so that the skin does not leak in at its edge.
    core = np.clip(2 * cv2.erode(inside, np.ones((3, 3))) - 1, 1e-3, 1)

    def within(values: np.ndarray, sigma: float) -> np.ndarray:
        total, weight = (
            cv2.GaussianBlur(v, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) for v in (values * core, core)
        )
        return total / weight

    smooth = [within(channel, 1.5) for channel in np.moveaxis(lab, 2, 0)]
    maps = [inside, within(np.abs(lab[..., 0] - smooth[0]), 3), *smooth]
    shape, structure, *colour = (cv2.remap(values, x, y, cv2.INTER_LINEAR) for values in maps)

    radii = radii.astype(np.float32)
    shared = np.minimum(shape, shape[_MIRRORED]) * radii  # (axes, angles, rings), weighted by area
    overlap = shared.sum((1, 2)) + 1e-9
    distance = np.sqrt(sum(np.square(channel - channel[_MIRRORED]) for channel in colour))
    cues = [
        (1 - overlap / ((shape * radii).sum() + 1e-9)) / HALF_OUTLINE,
        (distance * shared).sum((1, 2)) / overlap / HALF_COLOUR,
        (np.abs(structure - structure[_MIRRORED]) * shared).sum((1, 2)) / overlap / HALF_STRUCTURE,
    ]
    per_axis = 1 - 0.5 ** np.square(cues).sum(0)  # Any one cue can earn the point.
    return float((per_axis + np.roll(per_axis, ANGLES // 2)).min())
