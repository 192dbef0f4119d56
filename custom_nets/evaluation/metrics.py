"""Scores of one mask against another, by the ISIC challenge's rules and with MONAI's HD95."""

from typing import Any, NamedTuple

import numpy as np

from custom_nets.imaging.geometry import bounding_box

FAILURE_BELOW = 0.65


class Counts(NamedTuple):
    true_positive: int
    false_positive: int
    false_negative: int
    true_negative: int

    @classmethod
    def of(cls, prediction: np.ndarray, truth: np.ndarray) -> Counts:
        both, predicted, true = (int(np.count_nonzero(mask)) for mask in (prediction & truth, prediction, truth))
        return cls(both, predicted - both, true - both, truth.size - predicted - true + both)


def overlap_scores(counts: Any) -> dict[str, Any]:
    """From four counts, or four arrays of them. A ratio with nothing to count, as of two empty masks, is 1."""
    tp, fp, fn, tn = np.asarray(counts, np.float64)

    def ratio(part: Any, whole: Any) -> Any:
        return np.where(whole > 0, part / np.maximum(whole, 1), 1.0)

    jaccard, sensitivity, specificity = ratio(tp, tp + fp + fn), ratio(tp, tp + fn), ratio(tn, tn + fp)
    return {
        "dice": ratio(2 * tp, 2 * tp + fp + fn),
        "jaccard": jaccard,
        "thresholded_jaccard": np.where(jaccard >= FAILURE_BELOW, jaccard, 0.0),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        "geometric_mean": np.sqrt(sensitivity * specificity),
        "mean_iou": (jaccard + ratio(tn, tn + fp + fn)) / 2,
    }


def hd95(prediction: np.ndarray, truth: np.ndarray, spacing: tuple[float, float] = (1, 1)) -> float:
    """The larger of the two directed 95th percentiles between the masks' edges, as `HausdorffDistanceMetric` has it.

    MONAI's is inf when one mask is empty and NaN when both are; ours is then the frame's diagonal, and 0.
    """
    from scipy.spatial import KDTree

    present = bool(prediction.any()), bool(truth.any())
    if not all(present):
        return diagonal(truth.shape, spacing) if any(present) else 0.0
    first, second = _edge(prediction) * spacing, _edge(truth) * spacing
    return max(
        float(np.percentile(KDTree(target, 64, balanced_tree=False).query(source)[0], 95))
        for source, target in ((first, second), (second, first))
    )


def diagonal(shape: tuple[int, ...], spacing: tuple[float, float] = (1, 1)) -> float:
    return float(np.hypot(*np.multiply(shape, spacing)))


def _edge(mask: np.ndarray) -> np.ndarray:
    """The (row, column) of each pixel with one of its four neighbours outside the mask or the frame."""
    rows, columns = bounding_box(mask)
    padded = np.pad(mask[rows, columns], 1)
    inner = padded[2:, 1:-1] & padded[:-2, 1:-1] & padded[1:-1, 2:] & padded[1:-1, :-2]
    found = np.divmod(np.flatnonzero(padded[1:-1, 1:-1] > inner), inner.shape[1])
    return np.stack(found, 1) + np.array([rows.start, columns.start])
