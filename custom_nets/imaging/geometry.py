"""Between a photo's own size and the network's. Both cover the same frame, so pixel centres map linearly."""

import cv2
import numpy as np
from PIL import Image


def resize_map(values: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """A float32 or uint8 map at another size, bilinearly."""
    return np.asarray(Image.fromarray(values).resize((size[1], size[0]), Image.Resampling.BILINEAR))


def enlarge_logits(logits: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The network's float32 map at a photo's size, bilinearly. It does not average, so it is not for reducing."""
    return cv2.resize(logits, size[::-1], interpolation=cv2.INTER_LINEAR)


def reduce_mask(mask: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """The share of lesion in each pixel at `size`, from 0 to 255."""
    image = Image.fromarray(mask * np.uint8(255))
    return np.asarray(image.resize((size[1], size[0]), Image.Resampling.BILINEAR, reducing_gap=2.0))


def mask_runs(logits: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Where `enlarge_logits(logits, size) > 0`, as lengths of alternating runs through the rows, skin first.

    Only the outline is worked on: in each row, the places where the interpolated logit crosses zero.
    """
    height, width = size
    columns = min(logits.shape[1], width)
    tall = enlarge_logits(logits, (height, columns))
    changes = np.diff(tall > 0, axis=1, prepend=False, append=False)
    row, edge = np.divmod(np.flatnonzero(changes), columns + 1)  # Left of column `edge`.
    inner = (edge > 0) & (edge < columns)
    left, right = tall[row, np.maximum(edge - 1, 0)], tall[row, np.minimum(edge, columns - 1)]
    crossing = edge + np.where(inner, left / np.where(inner, left - right, 1) - 0.5, 0)
    first = np.ceil(crossing * (width / columns) - 0.5).astype(np.int64)
    return np.diff(row * width + first, prepend=0, append=height * width)


def enlarge_mask(logits: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The bool mask of positive logits at `size`."""
    runs = mask_runs(logits, size)
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size)


def bounding_box(mask: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold a non-empty mask, with a margin where the frame has room."""
    rows, columns = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    return (
        slice(max(rows[0] - margin, 0), rows[-1] + 1 + margin),
        slice(max(columns[0] - margin, 0), columns[-1] + 1 + margin),
    )
