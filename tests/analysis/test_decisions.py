import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from custom_nets import InputError
from custom_nets.analysis.calibration import Calibration, OutlineFit, PresenceFit
from custom_nets.analysis.eica import PUBLISHED_RULE, derive_rule, finds_lesion
from custom_nets.analysis.model_info import ModelInfo
from custom_nets.analysis.quality import UNCALIBRATED, fit_quality
from custom_nets.analysis.segmentation import Segmentation
from custom_nets.analysis.style_fitting import Example, unbiased_shift
from custom_nets.imaging.photos import read_photo
from tests.support import disc, drawn

ORDERS = [1, 2, 3, 4, 5]
PHOTO = read_photo(drawn(0)[0])
LESION = disc((48, 48), (20, 20), 12)


def segment(logits, presence=5.0, fit=None):
    info = ModelInfo({}, (48, 48), calibration=Calibration(fit or OutlineFit(single_lesion=True), PresenceFit(-2, 0)))
    outlines = logits.astype(np.float32).reshape(-1, 48, 48)
    return Segmentation(PHOTO, {"outlines": outlines, "presence": np.float32(presence)}, info)


@given(st.integers(0, 999), st.floats(-1.5, 1.5), st.sampled_from([0, -0.03, 0.05]), st.booleans())
def test_the_three_outlines_are_nested_under_any_calibration(seed, style, margin, single):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, 48, 48)), (0, 2, 2)) * 20
    outlines = noise[1] + np.stack([-np.abs(noise[0]), 0 * noise[1], np.abs(noise[2])])
    result = segment(outlines, fit=OutlineFit(style, margin, 0, single))
    assert (result.mask_of("tight") <= result.mask).all()
    assert (result.mask <= result.mask_of("generous")).all()
    assert ((result.probability > 0.5) != result.mask).mean() < 1e-3


@pytest.mark.parametrize(("presence", "lesion", "review"), [(-3, False, False), (-1, True, True), (1, True, False)])
def test_healthy_skin_is_cleared_and_a_doubtful_photo_keeps_its_mask(presence, lesion, review):
    result = segment(LESION * 40 - 20, presence)
    assert (result.lesion, result.mask.any(), result.mask_of("generous").any(), result.review) == (
        lesion,
        lesion,
        lesion,
        review,
    )


def test_a_lesion_too_faint_for_the_threshold_still_gets_an_outline():
    result = segment(LESION * 8 - 9)
    assert result.mask.mean() == pytest.approx(LESION.mean(), rel=0.2)
    assert result.review


def test_one_region_is_kept_whole_and_a_dropped_second_one_is_reported():
    logits = (LESION & ~disc((48, 48), (20, 20), 3) | disc((48, 48), (39, 39), 7)) * 40 - 20
    result = segment(logits)
    np.testing.assert_array_equal(result.logits > 0, LESION)
    assert "may hold a second lesion" in result.review_reasons
    np.testing.assert_array_equal(segment(logits, fit=OutlineFit()).logits, logits)


def test_the_shift_makes_the_area_true():
    logits = (12 - np.hypot(*np.indices((48, 48)) - 20)).astype(np.float32)
    shift = unbiased_shift([Example(logits[None] + 1, LESION)], OutlineFit())
    assert (logits + 1 + shift > 0).sum() == pytest.approx(LESION.sum(), rel=0.025)


def test_the_quality_fit_recovers_a_known_relation():
    features = np.column_stack([np.ones(2000), np.random.default_rng(0).normal(size=(2000, 3))])
    weights = [0.4, 0.6, 0.2, -0.3]
    assert fit_quality(features, 1 / (1 + np.exp(-features @ weights)), UNCALIBRATED).weights == pytest.approx(
        weights, abs=0.01
    )


@pytest.mark.parametrize(
    ("peak", "order_2_at", "found"), [(226.1, (3, 3), True), (225.9, (3, 3), False), (250, (3, 0), False)]
)
def test_the_published_rule_needs_all_four_orders_lit_above_225(peak, order_2_at, found):
    branches = np.full((5, 1, 4, 4), -5.0)
    for order, (row, column) in {1: (0, 0), 2: order_2_at, 4: (1, 2), 5: (2, 1)}.items():
        branches[order - 1, 0, row, column] = np.log(peak / (255 - peak))
    assert finds_lesion(branches, ORDERS, PUBLISHED_RULE) == found


def test_eica_says_when_an_order_is_absent():
    with pytest.raises(InputError, match="needs order 4"):
        finds_lesion(np.zeros((3, 1, 4, 4)), [1, 2, 3], PUBLISHED_RULE)


def test_a_rule_derived_from_lesions_alone_finds_the_channel_and_quadrant_that_answer_to_them():
    random = np.random.default_rng(0)
    lesions, healthy = random.normal(size=(2, 100, 2, 4, 12, 12))
    for each in (lesions, healthy):
        each[:, :, 0, 5, 5] += 20  # Lights on anything.
    fainter = lesions.copy()
    for each, strength in [(lesions, 9), (fainter, 5)]:
        each[:, 0, 2, 3, 3] += strength
        each[:, 1, 1, 7, 7] += strength
    rule = derive_rule(lesions, fainter, [1, 2])
    assert [(test.channel, test.quadrants) for test in rule] == [(2, ("upper left",)), (1, ("lower right",))]
    assert np.mean([finds_lesion(each, [1, 2], rule) for each in lesions]) >= 0.95
    assert not any(finds_lesion(each, [1, 2], rule) for each in healthy)
