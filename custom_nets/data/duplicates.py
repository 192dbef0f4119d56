"""Finds one lesion's picture under two names: a copy, a recropped or recoloured one, or a second shot."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
from scipy import fft, ndimage

from custom_nets.data.cache import Reduced
from custom_nets.errors import InputError
from custom_nets.files import cache_folder, read_json, write_json
from custom_nets.imaging.geometry import resize_map
from custom_nets.imaging.hashing import as_words, copies, look_alikes
from custom_nets.parallel import each_or_stop

FORMAT_VERSION = 3  # Part of the cache key: raise it when the matching changes.
SIDE = 96
SMALLEST_TEXTURED = 128  # In a smaller copy little but the outline is left, and different lesions match.
CANDIDATE_BITS = 100
MOST_CANDIDATES = 8
DARK = 60
ZOOMS = (0.94, 0.97, 1.0, 1.03, 1.06)
SAME_TEXTURE = 0.3  # Among 13,000 look-alike pairs of ISIC 2017, different lesions reach 0.26.


def find_duplicates(first: Sequence[Reduced], second: Sequence[Reduced]) -> list[tuple[int, int]]:
    """Index pairs that show the same lesion. Similar hashes propose a pair, and matching skin texture confirms it."""
    if not (first and second):
        return []
    key = json.dumps([FORMAT_VERSION, *([reduced.file.name for reduced in each] for each in (first, second))])
    file = cache_folder("duplicates") / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    with suppress(InputError):
        return [(ours, theirs) for ours, theirs in read_json(file)]
    hashes = as_words([reduced.picture_hash for reduced in second])

    @lru_cache(maxsize=4096)
    def plain_spectrum(index: int) -> np.ndarray:
        return texture_spectra(second[index].pixels()[:3], [1.0])

    def matches(reduced: Reduced) -> list[int]:
        same, close = (
            [index for index in indices if second[index] is not reduced]
            for indices in (
                copies(reduced.picture_hash, hashes),
                look_alikes(reduced.picture_hash, hashes, CANDIDATE_BITS),
            )
        )
        pixels = reduced.pixels()[:3]
        has_texture = min(pixels.shape[1:]) >= SMALLEST_TEXTURED
        doubtful = [index for index in close[:MOST_CANDIDATES] if index not in same and has_texture]
        zoomed = texture_spectra(pixels, ZOOMS) if doubtful else np.empty(0)
        confirmed = [index for index in doubtful if texture_match(zoomed, plain_spectrum(index)) > SAME_TEXTURE]
        return same + confirmed

    found = each_or_stop(matches, first, "Looking for duplicates")
    pairs = [(ours, theirs) for ours, each in enumerate(found) for theirs in each]
    write_json(file, pairs)
    return pairs


def texture_spectra(pixels: np.ndarray, zooms: Sequence[float]) -> np.ndarray:
    """The fine texture of the photo's middle at each zoom, with even contrast so that no ruler dominates."""
    grey, textures = pixels.mean(0, dtype=np.float32), []
    dark, _ = ndimage.label(grey < DARK)
    corners = dark[[0, 0, -1, -1], [0, -1, 0, -1]]
    lit = 1 - np.isin(dark, corners[corners > 0]).astype(np.float32)  # A dermatoscope's rim is in all its photos.
    for zoom in zooms:
        side = round(SIDE * zoom * 2 / 3) * 2
        rim = (side - SIDE) // 2
        middle = resize_map(grey, (side, side))[rim:-rim, rim:-rim]
        detail = middle - ndimage.uniform_filter(middle, 7)
        texture = detail / (ndimage.uniform_filter(np.abs(detail), 7) + 0.5)
        texture *= ndimage.minimum_filter(resize_map(lit, (side, side))[rim:-rim, rim:-rim], 11) > 0.5
        textures.append(texture / (np.linalg.norm(texture) + 1e-6))
    return fft.rfft2(np.stack(textures))


def texture_match(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The best correlation over all zooms and shifts."""
    return float(fft.irfft2(ours * theirs.conj()).max())
