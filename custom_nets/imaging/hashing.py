"""A picture hash that survives resizing and recompression, to find one photo under two names."""

from collections.abc import Sequence

import numpy as np

from custom_nets.imaging.geometry import resize_map

SIDE = 64
FREQUENCIES = 16
SAME_WITHIN_BITS = 24  # Of 256. Resizing moves up to 10; the nearest two different lesions in ISIC 2017 are 39 apart.
_COSINES = np.cos(np.pi * np.outer(np.arange(1, FREQUENCIES + 1), np.arange(SIDE) + 0.5) / SIDE)


def picture_hash(pixels: np.ndarray) -> str:
    """The signs of 16 x 16 low cosine frequencies of (3, H, W) pixels, as 64 hex digits."""
    spectrum = _COSINES @ resize_map(pixels.mean(0, dtype=np.float32), (SIDE, SIDE)) @ _COSINES.T
    return np.packbits(spectrum > 1e-3).tobytes().hex()


def as_words(hashes: Sequence[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(hashes)), np.uint64).reshape(-1, 4)


def close_to(words: np.ndarray, others: np.ndarray, bits: int = SAME_WITHIN_BITS) -> list[tuple[int, int]]:
    """The index and distance of each of `others` that differs from this hash in at most `bits`, nearest first."""
    distance = np.bitwise_count(others ^ words).sum(1)
    close = np.flatnonzero(distance <= bits)
    return [(int(index), int(distance[index])) for index in close[distance[close].argsort(kind="stable")]]
