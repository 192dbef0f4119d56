"""Fitting where the outline lies to a set of masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import ndimage

from custom_nets.analysis.calibration import OutlineFit
from custom_nets.analysis.outlines import Outlines, jaccard, reach, signed_distance

STYLE_STEPS = np.arange(-1.5, 1.6, 0.25)
MARGINS = np.arange(-0.08, 0.081, 0.004)
GROWTHS = np.arange(-0.4, 0.41, 0.02)
LEAST_GAIN = 0.002  # Of Dice, cross-validated. Less is noise on a few masks.
AREA_TOLERANCE = 0.025


@dataclass(frozen=True)
class Example:
    outlines: np.ndarray  # The network's logits, (1 or 3, H, W).
    truth: np.ndarray  # bool, (H, W)
    aspect: float = 1.0


@dataclass(frozen=True)
class StyleResult:
    fit: OutlineFit
    dice_before: float
    dice_after: float  # Leave-one-out: each mask is scored with the fit that the others choose.
    changed: bool


def fit_style(examples: Sequence[Example], current: OutlineFit) -> StyleResult:
    """The best of a grid of styles, margins and growths, or `current` if none beats it on masks that it did not see."""
    moves: list[dict[str, Any]] = [
        {},
        *({"margin": round(float(m), 3)} for m in MARGINS),
        *({"growth": round(float(g), 3)} for g in GROWTHS),
    ]
    fits, rows = [], []
    for style in STYLE_STEPS:
        base = OutlineFit(float(style), single_lesion=current.single_lesion)
        candidates = [replace(base, **move) for move in moves if all(move.values())]
        fits += candidates
        rows.append(np.array([_dice_of_moves(example, base, candidates) for example in examples]))
    scores = np.concatenate(rows, 1)  # (examples, fits)
    before = np.array(
        [_dice(Outlines(e.outlines, current, e.aspect).logits("standard") > 0, e.truth) for e in examples]
    )
    chosen_without_each = (scores.sum(0) - scores).argmax(1)
    after = scores[np.arange(len(examples)), chosen_without_each]
    gain = after - before
    changed = bool(gain.mean() > max(LEAST_GAIN, gain.std() / np.sqrt(len(gain))))
    return StyleResult(fits[scores.sum(0).argmax()] if changed else current, before.mean(), after.mean(), changed)


def unbiased_shift(examples: Sequence[Example], fit: OutlineFit) -> float:
    """The shift of the logits that scores best among those that leave the median predicted area true."""
    merit = {}
    for shift in np.arange(-1.5, 1.51, 0.125):
        masks = [Outlines(example.outlines + np.float32(shift), fit, 1.0).middle > 0 for example in examples]
        pairs = [(mask, example.truth) for mask, example in zip(masks, examples, strict=True)]
        error = abs(np.median([mask.sum() / truth.sum() for mask, truth in pairs]) - 1)
        merit[float(shift)] = (-max(error, AREA_TOLERANCE), np.mean([jaccard(*pair) for pair in pairs]))
    return max(merit, key=merit.__getitem__)


def mostly_single_lesions(masks: np.ndarray) -> bool:
    """Whether nearly every one of these (N, H, W) masks is one region, specks aside."""

    def is_single(mask: np.ndarray) -> bool:
        sizes = np.bincount(ndimage.label(mask)[0].ravel())[1:]
        return bool(sizes.max(initial=0) >= 0.9 * sizes.sum())

    return bool(np.mean([is_single(mask) for mask in masks]) >= 0.95)


def _dice(mask: np.ndarray, truth: np.ndarray) -> float:
    overlap = jaccard(mask, truth)
    return 2 * overlap / (1 + overlap)


def _dice_of_moves(example: Example, base: OutlineFit, fits: Sequence[OutlineFit]) -> list[float]:
    middle = Outlines(example.outlines, base, example.aspect).middle
    distance = signed_distance(middle, example.aspect)
    return [_dice(middle > 0 if fit == base else distance > -reach(fit, middle), example.truth) for fit in fits]
