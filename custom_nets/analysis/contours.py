"""An outline as polygons."""

from typing import cast

import numpy as np
from contourpy import FillType, contour_generator


def polygons(logits: np.ndarray, size: tuple[int, int]) -> list[list[np.ndarray]]:
    """Each region as closed rings of (x, y), its outer one first, in a frame of `size` whose corner is (0, 0)."""
    # Nodes at the pixels' centres, and a copy of the rim on the frame itself so that a region can reach it.
    y, x = (
        np.concatenate([[0], (np.arange(count) + 0.5) * side / count, [side]])
        for count, side in zip(logits.shape, size, strict=True)
    )
    tracer = contour_generator(x, y, np.pad(logits, 1, mode="edge"), fill_type=FillType.OuterOffset)
    points, offsets = cast(tuple[list[np.ndarray], list[np.ndarray]], tracer.filled(0, np.inf))
    return [np.split(region, starts[1:-1]) for region, starts in zip(points, offsets, strict=True)]


def ring_area(ring: np.ndarray) -> float:
    """Signed: a hole's is opposite to its region's."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2
