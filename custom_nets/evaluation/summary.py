"""`summary.json`: what a set of scored cases adds up to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from custom_nets.evaluation.cases import ScoredCase
from custom_nets.evaluation.metrics import overlap_scores
from custom_nets.evaluation.statistics import mean_intervals, paired_difference, pooled_intervals, rate_interval
from custom_nets.evaluation.subgroups import group_order

FORMAT_VERSION = 1
COMPARED = ("jaccard", "dice", "thresholded_jaccard", "hd95")


def summarise(cases: Sequence[ScoredCase], size: int | None, negatives_cleared: Sequence[bool] = ()) -> dict[str, Any]:
    """Every case counts in every mean. A score that some cases lack, such as `hd95_mm`, has no mean."""
    pooled = pooled_intervals(np.array([case.counts for case in cases]), overlap_scores)
    del pooled["thresholded_jaccard"]
    scored = [case for case in cases if not case.missing]
    summary = {
        "format_version": FORMAT_VERSION,
        "cases": len(cases),
        "size": size,
        "metrics": _means(cases, [key for key in cases[0].scores if all(key in case.scores for case in cases)]),
        "pooled": pooled,
        "missing": [case.name for case in cases if case.missing],
        "one_mask_empty": [case.name for case in scored if case.predicted != case.true],
        "both_masks_empty": [case.name for case in scored if not (case.predicted or case.true)],
        "trained_on": None if all(c.trained_on is None for c in cases) else [c.name for c in cases if c.trained_on],
        "subgroups": _subgroups(cases),
    }
    cleared = [*negatives_cleared, *(not (case.predicted or case.missing) for case in cases if not case.true)]
    if cleared:
        outcomes = {"pdr": [case.predicted for case in cases if case.true], "ndr": cleared}
        summary["detection"] = {name: rate_interval(each) for name, each in outcomes.items() if each}
    return summary


def compare(cases: Sequence[ScoredCase], others: Sequence[ScoredCase]) -> dict[str, dict[str, float]]:
    return {key: paired_difference(*([c.scores[key] for c in each] for each in (cases, others))) for key in COMPARED}


def _means(cases: Sequence[ScoredCase], keys: Sequence[str]) -> dict[str, dict[str, float]]:
    return mean_intervals({key: [case.scores[key] for case in cases] for key in keys})


def _subgroups(cases: Sequence[ScoredCase]) -> dict[str, dict[str, Any]]:
    members: dict[str, dict[str, list[ScoredCase]]] = {}
    for case in cases:
        for title, label in case.groups.items():
            members.setdefault(title, {}).setdefault(label, []).append(case)
    return {
        title: {
            label: {"cases": len(groups[label]), **_means(groups[label], ("jaccard", "dice", "accuracy", "hd95"))}
            for _, label in sorted((group_order(title, label), label) for label in groups)
        }
        for title, groups in members.items()
    }
