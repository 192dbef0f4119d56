"""Scores of full-size masks."""

from collections.abc import Iterator

import numpy as np
import torch
from monai.metrics import DiceMetric, HausdorffDistanceMetric

from benchmarks.timing import Data, Row
from custom_nets.data.layouts import find_cases
from custom_nets.evaluation.metrics import Counts, hd95, overlap_scores
from custom_nets.imaging.masks import read_mask


def rows(data: Data) -> Iterator[Row]:
    truths = sorted((read_mask(case.mask) for case in find_cases(data.full_size)), key=np.size)[-10:]
    pairs = [(np.roll(truth, (25, 40), (0, 1)), truth) for truth in truths]
    metrics = DiceMetric(), HausdorffDistanceMetric(include_background=True, percentile=95)
    yield Row(
        "Scoring 10 full-size masks, HD95 included",
        "MONAI's metrics on the whole frames",
        lambda: [(overlap_scores(Counts.of(*pair)), hd95(*pair)) for pair in pairs],
        lambda: [metric(*(torch.from_numpy(m)[None, None] for m in pair)) for pair in pairs for metric in metrics],
    )
