"""EICA, MHA-UNet's explainable lesion-or-not rule (arXiv 2311.15625, section 3.4), which needs no negative image."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from custom_nets.analysis.calibration import OrderTest
from custom_nets.analysis.outlines import sigmoid
from custom_nets.errors import InputError

QUADRANTS = {"upper left": (0, 0), "upper right": (0, 1), "lower left": (1, 0), "lower right": (1, 1)}
_LIT = 226 / 255  # Times 255 and truncated, above 225.
PUBLISHED_RULE = (
    OrderTest(1, 0, ("upper left", "upper right"), _LIT),
    OrderTest(2, 0, ("lower right",), _LIT),
    OrderTest(4, 0, ("upper right",), _LIT),
    OrderTest(5, 0, ("upper left", "lower left"), _LIT),
)
MISSED_PER_ORDER = 0.01


def quadrant_peak(maps: np.ndarray, quadrant: str) -> np.ndarray:
    (row, column), height, width = QUADRANTS[quadrant], maps.shape[-2] // 2, maps.shape[-1] // 2
    return maps[..., row * height : (row + 1) * height, column * width : (column + 1) * width].max((-2, -1))


def order_map(branches: np.ndarray, orders: Sequence[int], order: int, channel: int = 0) -> np.ndarray:
    """One map from the network's `orders` output, (orders, C, h, w), whose first axis follows `orders`."""
    if order not in orders:
        raise InputError(f"EICA's rule needs order {order}, and this network has only orders {list(orders)}.")
    return sigmoid(branches[list(orders).index(order), channel].astype(np.float64))


def lit_quadrants(branches: np.ndarray, orders: Sequence[int], test: OrderTest) -> list[str]:
    values = order_map(branches, orders, test.order, test.channel)
    return [quadrant for quadrant in test.quadrants if quadrant_peak(values, quadrant) >= test.threshold]


def finds_lesion(branches: np.ndarray, orders: Sequence[int], rule: Sequence[OrderTest]) -> bool:
    return all([lit_quadrants(branches, orders, test) for test in rule])  # noqa: C419  Every order must be present.


def faded(images: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """(N, 3, H, W) float photos with each lesion at half its contrast with the skin: fainter, but still lesions."""
    skins = [np.median(image[:, ~mask | mask.all()], 1) for image, mask in zip(images, masks, strict=True)]
    share = np.stack([cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 3) for mask in masks])[:, None] / 2
    return images + (np.stack(skins)[..., None, None] - images) * share


def derive_rule(branches: np.ndarray, when_faded: np.ndarray, orders: Sequence[int]) -> tuple[OrderTest, ...]:
    """A rule from photos of lesions alone: their (N, orders, C, h, w) branch outputs, as they are and `faded`.

    Each order reads the channel in which fading most often sinks the peak below that of the faintest real lesions.
    (The channel that best marks the lesion is no use: it lights on the darkest part of any photo.) It reads the fewest
    quadrants that do as well as all four, at the threshold that nearly all of the unfaded photos reach.
    """
    faintest = np.quantile(branches.max((3, 4)), 2 * MISSED_PER_ORDER, 0)
    channels = (when_faded.max((3, 4)) < faintest).mean(0).argmax(1).tolist()
    rule = []
    for order, channel, maps in zip(orders, channels, np.moveaxis(branches, 1, 0), strict=True):
        peaks = {quadrant: quadrant_peak(maps[:, channel], quadrant) for quadrant in QUADRANTS}
        thresholds = {
            chosen: float(np.quantile(np.max([peaks[quadrant] for quadrant in chosen], 0), MISSED_PER_ORDER))
            for count in range(1, 5)
            for chosen in combinations(QUADRANTS, count)
        }
        enough = thresholds[tuple(QUADRANTS)] - 0.02 * maps[:, channel].std()
        quadrants = next(chosen for chosen, threshold in thresholds.items() if threshold >= enough)
        rule.append(OrderTest(order, channel, quadrants, float(sigmoid(thresholds[quadrants]))))
    return tuple(rule)
