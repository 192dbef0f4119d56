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


def look_alikes(digits: str, others: np.ndarray, bits: int) -> list[int]:
    """The indices of those of `others` that differ from this hash in at most `bits`, nearest first."""
    distance = _distances(as_words([digits]), others)
    close = np.flatnonzero(distance <= bits)
    return close[distance[close].argsort(kind="stable")].tolist()


def copies(digits: str, others: np.ndarray) -> list[int]:
    """The indices of those of `others` that are this picture, also when mirrored or turned by quarters."""
    signs = np.unpackbits(as_words([digits]).view(np.uint8)).reshape(FREQUENCIES, FREQUENCIES)
    odd = np.arange(1, FREQUENCIES + 1, dtype=np.uint8) % 2  # Mirroring an axis negates its odd frequencies.
    mirrored = [signs ^ odd[:, None] * down ^ odd * across for down in (0, 1) for across in (0, 1)]
    views = np.packbits([*mirrored, *(view.T for view in mirrored)]).view(np.uint64).reshape(-1, 4)
    return np.flatnonzero(_distances(views, others) <= SAME_WITHIN_BITS).tolist()


def _distances(views: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In bits, from each of `others` to the nearest of `views`."""
    words = zip(views.T, others.T, strict=True)
    return np.sum([np.bitwise_count(ours[:, None] ^ theirs) for ours, theirs in words], 0, np.uint16).min(0)
