"""Seeded 95% intervals, and the paired test."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

RESAMPLES = 2000
Z = 1.959964


def resampled_sums(values: np.ndarray) -> np.ndarray:
    """The sums over the first axis of RESAMPLES bootstrap samples. Equally many cases are always drawn alike."""
    random, count = np.random.default_rng(0), len(values)
    return np.stack(
        [np.bincount(random.integers(count, size=count), minlength=count) @ values for _ in range(RESAMPLES)]
    )


def bounds(samples: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(samples, [2.5, 97.5]).tolist()
    return {"low": low, "high": high}


def mean_intervals(columns: dict[str, Sequence[float]]) -> dict[str, dict[str, float]]:
    """For each of these equally long columns, the mean and its percentile bootstrap interval."""
    values = np.array(list(columns.values()), np.float64).T
    means = resampled_sums(values) / len(values)
    return {name: {"mean": float(values[:, i].mean()), **bounds(means[:, i])} for i, name in enumerate(columns)}


def pooled_intervals(counts: np.ndarray, scores: Callable[[Any], dict[str, Any]]) -> dict[str, dict[str, float]]:
    """Scores of the (cases, 4) counts added up, with intervals from resampling whole cases."""
    samples = scores(resampled_sums(counts.astype(np.float64)).T)
    return {name: {"value": float(value), **bounds(samples[name])} for name, value in scores(counts.sum(0)).items()}


def rate_interval(outcomes: Sequence[bool]) -> dict[str, float]:
    """With Wilson's interval: a bootstrap of all successes would claim certainty."""
    count, rate = len(outcomes), float(np.mean(outcomes))
    centre, spread = rate + Z**2 / (2 * count), Z * (rate * (1 - rate) / count + Z**2 / (4 * count**2)) ** 0.5
    scale = 1 + Z**2 / count
    return {
        "rate": rate,
        "low": max((centre - spread) / scale, 0),
        "high": min((centre + spread) / scale, 1),
        "cases": count,
    }


def paired_difference(first: Sequence[float], second: Sequence[float]) -> dict[str, float]:
    """The mean of `first - second` with its interval, and the two-sided Wilcoxon signed-rank test."""
    from scipy.stats import wilcoxon

    difference = np.subtract(first, second)
    p_value = float(wilcoxon(difference).pvalue) if difference.any() else 1.0
    return {**mean_intervals({"difference": difference.tolist()})["difference"], "p_value": p_value}
