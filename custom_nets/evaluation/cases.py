"""Scoring one case. `dermseg score` and the bundles' evaluation both come here."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from custom_nets.evaluation.metrics import Counts, diagonal, hd95, overlap_scores
from custom_nets.evaluation.subgroups import appearance_groups
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.photos import Photo


@dataclass
class ScoredCase:
    name: str
    counts: Counts
    scores: dict[str, float]
    groups: dict[str, str]
    missing: bool = False
    trained_on: bool | None = None  # None where the predictions do not say which model made them.
    card: dict[str, Any] = field(default_factory=dict)

    @property
    def predicted(self) -> bool:
        return self.counts.true_positive + self.counts.false_positive > 0

    @property
    def true(self) -> bool:
        return self.counts.true_positive + self.counts.false_negative > 0

    @property
    def notes(self) -> list[str]:
        if self.missing:
            return ["missing prediction"]
        return ["empty prediction"] * (not self.predicted) + ["empty truth"] * (not self.true)

    def row(self) -> dict[str, Any]:
        ours = {"image": self.name, **self.scores, **self.counts._asdict()}
        ours |= {"note": "; ".join(self.notes), "trained_on": self.trained_on}
        return ours | {f"group_{title.replace(' ', '_')}": group for title, group in self.groups.items()}


def at_size(mask: np.ndarray, size: int | None) -> np.ndarray:
    return mask if size is None or mask.shape == (size, size) else reduce_mask(mask, (size, size)) > 127


def score_case(
    name: str,
    prediction: np.ndarray | None,
    truth: np.ndarray,
    photo: Photo | None = None,
    size: int | None = None,
    spacing_mm: tuple[float, float] | None = None,
) -> ScoredCase:
    """A missing prediction gets the worst of every score. With `size`, both masks are first resized to that square."""
    groups, own_shape, truth = appearance_groups(truth, photo), truth.shape, at_size(truth, size)
    predicted = np.zeros_like(truth) if prediction is None else at_size(prediction, size)
    counts = Counts.of(predicted, truth)
    scores = {key: 0.0 if prediction is None else float(value) for key, value in overlap_scores(counts).items()}

    def distance(spacing: tuple[float, float]) -> float:
        return diagonal(truth.shape, spacing) if prediction is None else hd95(predicted, truth, spacing)

    scores["hd95"] = distance((1, 1))
    if spacing_mm is not None:
        down, across = np.multiply(spacing_mm, own_shape) / truth.shape
        scores["hd95_mm"] = float(scores["hd95"] * down) if down == across else distance((down, across))
    return ScoredCase(name, counts, scores, groups, missing=prediction is None)
