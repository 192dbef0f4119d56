import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from monai.metrics import ConfusionMatrixMetric, DiceMetric, HausdorffDistanceMetric, MeanIoU
from scipy import ndimage, stats

from custom_nets.evaluation.cases import score_case
from custom_nets.evaluation.statistics import mean_intervals, paired_difference, rate_interval
from tests.support import disc


@given(st.integers(0, 9999), st.sampled_from([(0.5, 0.5), (0.3, 0.1)]))
def test_scores_agree_with_monai(seed, spacing):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 40, 60)), (0.6, 3, 3))
    masks = noise > np.quantile(noise, 0.7, axis=(1, 2), keepdims=True)
    ours, tensors = score_case("a", *masks, spacing_mm=spacing).scores, torch.from_numpy(masks[:, None, None])
    confusion = ConfusionMatrixMetric(metric_name=["sensitivity", "specificity", "accuracy"])
    confusion(*tensors.float())
    sensitivity, specificity, accuracy = confusion.aggregate()
    distance = HausdorffDistanceMetric(include_background=True, percentile=95)
    expected = {
        "dice": DiceMetric()(*tensors),
        "jaccard": MeanIoU()(*tensors),
        "mean_iou": MeanIoU()(*torch.cat([tensors, ~tensors], 2)).mean(),
        "sensitivity": sensitivity,
        "specificity": specificity,
        "accuracy": accuracy,
        "geometric_mean": (sensitivity * specificity).sqrt(),
        "hd95": distance(*tensors),
        "hd95_mm": distance(*tensors, spacing=spacing),
    }
    assert {key: ours[key] for key in expected} == pytest.approx({k: v.item() for k, v in expected.items()}, rel=1e-5)


def test_empty_and_missing_masks_have_finite_stated_scores():
    lesion, empty = disc((30, 40), (15, 20), 8), np.zeros((30, 40), bool)
    for prediction, truth, expected in [
        (empty, empty, (1, 0)),
        (empty, lesion, (0, 50)),
        (lesion, empty, (0, 50)),
        (None, empty, (0, 50)),
    ]:
        case = score_case("a", prediction, truth)
        assert (case.scores["dice"], case.scores["hd95"]) == expected
        assert np.isfinite(list(case.scores.values())).all()
        assert case.notes


def test_intervals_and_the_paired_test_agree_with_scipy():
    first, second = np.random.default_rng(1).beta(8, 2, (2, 200))
    ours, theirs = mean_intervals({"a": first})["a"], stats.bootstrap((first,), np.mean, method="percentile", rng=0)
    assert (ours["low"], ours["high"]) == pytest.approx(theirs.confidence_interval, abs=0.002)
    assert ours == mean_intervals({"a": first})["a"]
    rate, wilson = rate_interval([True] * 58 + [False] * 2), stats.binomtest(58, 60).proportion_ci(method="wilson")
    assert (rate["low"], rate["high"]) == pytest.approx(wilson, abs=1e-6)
    assert paired_difference(first, second)["p_value"] == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert paired_difference(first, first) == {"mean": 0, "low": 0, "high": 0, "p_value": 1}
