"""A picture hash that survives resizing and recompression, to find one photo under two names."""

from collections.abc import Iterator, Sequence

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


def same_pictures(
    first: Sequence[str], second: Sequence[str], bits: int = SAME_WITHIN_BITS
) -> Iterator[tuple[int, int, int]]:
    """For hashes that differ in at most `bits`: their two indices and that difference, each hash's nearest first."""
    ours, theirs = (np.frombuffer(bytes.fromhex("".join(each)), np.uint64).reshape(-1, 4) for each in (first, second))
    for index, words in enumerate(ours):
        distance = np.bitwise_count(theirs ^ words).sum(1)
        for match in sorted(np.flatnonzero(distance <= bits), key=distance.__getitem__):
            yield index, int(match), int(distance[match])
