"""Finds one lesion's picture under two names: a copy, a recropped or recoloured one, or a second shot."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import fft, ndimage

from custom_nets.data.cache import Reduced
from custom_nets.imaging.geometry import resize_map
from custom_nets.imaging.hashing import SAME_WITHIN_BITS, same_pictures

SIDE = 96
CANDIDATE_BITS = 100
MOST_CANDIDATES = 8
ZOOMS = (0.94, 0.97, 1.0, 1.03, 1.06)
SAME_TEXTURE = 0.3  # Among 13,000 look-alike pairs of ISIC 2017, different lesions reach 0.26.


def find_duplicates(first: Sequence[Reduced], second: Sequence[Reduced]) -> list[tuple[int, int]]:
    """Index pairs that show the same lesion. Similar hashes propose a pair, and matching skin texture confirms it."""

    @lru_cache(maxsize=512)
    def spectra(reduced: Reduced, zooms: tuple[float, ...]) -> np.ndarray:
        return texture_spectra(reduced.pixels()[:3], zooms)

    pairs, tried = [], dict.fromkeys(range(len(first)), 0)
    hashes = [[reduced.picture_hash for reduced in each] for each in (first, second)]
    for ours, theirs, bits in same_pictures(hashes[0], hashes[1], CANDIDATE_BITS):
        if first[ours] is second[theirs]:
            continue
        tried[ours] += 1
        if bits <= SAME_WITHIN_BITS or (
            tried[ours] <= MOST_CANDIDATES
            and texture_match(spectra(first[ours], ZOOMS), spectra(second[theirs], (1.0,))) > SAME_TEXTURE
        ):
            pairs.append((ours, theirs))
    return pairs


def texture_spectra(pixels: np.ndarray, zooms: Sequence[float]) -> np.ndarray:
    """The fine texture of the photo's middle at each zoom, with even contrast so that no ruler or rim dominates."""
    grey, textures = pixels.mean(0, dtype=np.float32), []
    for zoom in zooms:
        side = round(SIDE * zoom * 2 / 3) * 2
        rim = (side - SIDE) // 2
        middle = resize_map(grey, (side, side))[rim:-rim, rim:-rim]
        detail = middle - ndimage.uniform_filter(middle, 7)
        texture = detail / (ndimage.uniform_filter(np.abs(detail), 7) + 0.5)
        textures.append(texture / (np.linalg.norm(texture) + 1e-6))
    return fft.rfft2(np.stack(textures))


def texture_match(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The best correlation over all zooms and shifts."""
    return float(fft.irfft2(ours * theirs.conj()).max())
