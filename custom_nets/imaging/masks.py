"""Reading masks however they were saved, pairing them with turned photos, and writing ours."""

from pathlib import Path

import numpy as np
from PIL import Image

from custom_nets.errors import InputError
from custom_nets.files import write_bytes
from custom_nets.imaging.geometry import mask_runs, reduce_mask
from custom_nets.imaging.photos import Photo
from custom_nets.imaging.pictures import open_picture, orientation, upright
from custom_nets.imaging.png import SOFTWARE, grey_png, mask_png

CLASS_SHARE = 0.002  # A flat area of a third value this large is a class, not a soft edge.


def read_mask(path: Path) -> np.ndarray:
    """The lesion as a bool (height, width) array: whatever is nearer the mask's highest value than its lowest."""
    with open_picture(path) as image:
        values = _values(upright(image, orientation(image)))
    low, high = values.min().item(), values.max().item()
    if high == low or (high - low < 8 and low > 200):
        return np.full(values.shape, high == 1 or high > 128)
    lesion = values > (low + high + (high - low > 2 and values.dtype.kind != "f")) / 2
    if _has_third_class(values, low, high):
        raise InputError(f"{path} holds several classes. Save the lesion alone, as white on black.")
    return lesion


def read_truth(path: Path, photo: Photo | None = None) -> np.ndarray:
    """A reference mask, checked, and turned to lie on its photo."""
    mask = read_mask(path)
    if _looks_inverted(mask):
        raise InputError(f"{path} looks inverted: white surrounds a black area. Save the lesion as white on black.")
    if photo is None:
        return mask
    candidates = [mask]
    if photo.turn != 1:  # Some annotation tools apply a photo's EXIF turn and others do not. Ours are upright.
        with open_picture(path) as image:
            if image.info.get("Software") != SOFTWARE and orientation(image) == 1:
                candidates.append(np.asarray(upright(Image.fromarray(mask.astype(np.uint8)), photo.turn)) > 0)
    fitting = [candidate for candidate in candidates if candidate.shape == photo.size]
    if not fitting:
        raise InputError(
            f"{path} is {mask.shape[1]}x{mask.shape[0]}, but its photo is {photo.size[1]}x{photo.size[0]}. "
            "A mask must have its photo's size."
        )
    return fitting[0] if len(fitting) == 1 else _on_the_lesion(path, photo, *fitting)


def write_outline(path: Path, logits: np.ndarray, size: tuple[int, int]) -> None:
    """The mask of positive logits at `size`, as a PNG of 0 and 255."""
    write_bytes(path, mask_png(mask_runs(logits, size), size))


def write_grey(path: Path, values: np.ndarray) -> None:
    """A bool mask as a PNG of 0 and 255, or uint8 values as they are."""
    write_bytes(path, grey_png(values * np.uint8(255) if values.dtype == bool else values))


def _values(image: Image.Image) -> np.ndarray:
    if image.mode == "1":
        return np.asarray(image.convert("L"))
    if image.mode == "L" or image.mode.startswith(("I", "F")):
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA"))
    red, green, blue, alpha = np.moveaxis(rgba, 2, 0)
    grey = np.array_equal(red, green) and np.array_equal(green, blue)
    # Unequal weights keep classes of different colours apart, and no colour rounds to black.
    colour = red if grey else 2 * red.astype(np.uint16) + 5 * green.astype(np.uint16) + blue
    if alpha.min() < alpha.max():
        painted = colour[alpha == alpha.max()]
        return alpha if painted.min() == painted.max() else np.where(alpha > alpha.max() // 2, colour, 0)
    return np.asarray(image) if image.mode == "P" and colour.min() == colour.max() == 0 else colour


def _has_third_class(values: np.ndarray, low: float, high: float) -> bool:
    step = max(min(values.shape) // 128, 1)
    sample = values[::step, ::step]
    margin = (high - low) / 8 if high - low > 16 else 0  # JPEG leaves flat patches near the two values.
    centre = sample[1:-1, 1:-1]
    flat = (centre > low + margin) & (centre < high - margin)
    for neighbour in (sample[2:, 1:-1], sample[:-2, 1:-1], sample[1:-1, 2:], sample[1:-1, :-2]):
        flat &= centre == neighbour
    return bool(flat.sum() > CLASS_SHARE * sample.size)


def _looks_inverted(mask: np.ndarray) -> bool:
    rim = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]]).mean()
    if rim < 0.7:
        return False
    height, width = mask.shape
    middle = mask[2 * height // 5 : 3 * height // 5 + 1, 2 * width // 5 : 3 * width // 5 + 1].mean()
    return bool(middle < 0.3 or (rim == 1 and mask.mean() < 0.999))


def _on_the_lesion(path: Path, photo: Photo, as_saved: np.ndarray, turned: np.ndarray) -> np.ndarray:
    """Of two ways to lay a mask that fit equally, the one that clearly covers what is darker."""
    brightness = photo.pixels.mean(0)
    first, second = (reduce_mask(mask, brightness.shape) > 127 for mask in (as_saved, turned))
    if (first & second).sum() >= 0.97 * (first | second).sum():
        return as_saved
    only_first, only_second = brightness[first & ~second], brightness[second & ~first]
    if only_first.size and only_second.size:
        gap = only_second.mean() - only_first.mean()
        if abs(gap) > max(5, 0.5 * (only_first.std() + only_second.std())):
            return as_saved if gap > 0 else turned
    raise InputError(
        f"Cannot tell whether {path} was drawn before or after its photo's EXIF turn. Save the photo upright."
    )
