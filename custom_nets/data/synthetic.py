"""Drawn lesions, for tests and for trying things out. No published figure comes from them."""

from pathlib import Path

import numpy as np
from PIL import Image

from custom_nets.files import require_new_folder
from custom_nets.imaging.geometry import resize_map
from custom_nets.imaging.masks import write_grey
from custom_nets.parallel import each_or_stop


def synthetic_photo(random: np.random.Generator, size: tuple[int, int] = (192, 256)) -> tuple[np.ndarray, np.ndarray]:
    """An (H, W, 3) uint8 photo of a mottled brown blob on skin, and its bool mask."""

    def noise(cells: int) -> np.ndarray:
        return resize_map(random.standard_normal((cells, cells), np.float32), size)

    rows, columns = np.indices(size)
    y, x = (
        (axis - side * random.uniform(0.38, 0.62)) / min(size) for axis, side in zip((rows, columns), size, strict=True)
    )
    angle = np.arctan2(y, x)
    waves = sum(random.uniform(0, 0.3 / n) * np.cos(n * angle + random.uniform(0, 7)) for n in range(2, 7))
    depth = 1 - np.hypot(x, y) / (random.uniform(0.14, 0.3) * (1 + waves))

    skin = np.array([225, 180, 160]) * random.uniform(0.8, 1.08) + random.normal(0, 5, 3)
    pigment = np.array([0.58, 0.42, 0.34]) * random.uniform(0.55, 1.2)
    cover = np.clip(0.4 + 5 * depth, 0, 1) * np.clip(0.9 + 0.12 * noise(14) + 0.1 * noise(70), 0, 1.1)
    light = 1 + 0.02 * noise(4) + 0.012 * noise(90)
    photo = skin * light[..., None] * (1 + cover[..., None] * (pigment - 1))
    return photo.clip(0, 255).astype(np.uint8), depth > 0


def synthesize(folder: Path, count: int = 24, seed: int = 0, size: tuple[int, int] = (192, 256)) -> None:
    """Writes `images/` and `masks/`."""
    require_new_folder(folder)
    (folder / "images").mkdir(parents=True)

    def write(index: int) -> None:
        photo, mask = synthetic_photo(np.random.default_rng([seed, index]), size)
        Image.fromarray(photo).save(folder / "images" / f"synthetic_{index:04}.jpg", quality=92)
        write_grey(folder / "masks" / f"synthetic_{index:04}.png", mask)

    each_or_stop(write, range(count), "Drawing")
