"""The one way in for a photo: reduced decoding, EXIF orientation, sRGB and the aspect ratio are settled here."""

import io
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from custom_nets.errors import InputError
from custom_nets.files import PathLike
from custom_nets.imaging.pictures import open_picture, orientation, upright

type Size = tuple[int, int]  # height, width
type PhotoSource = PathLike | Image.Image | np.ndarray

DEFAULT_SIZE = (192, 192)


@dataclass(frozen=True)
class Photo:
    """An upright sRGB photo, reduced. Its full-size pixels are not kept."""

    preview: Image.Image  # The photo's own shape, about twice the network's size: for measuring and drawing.
    pixels: np.ndarray  # (3, height, width) uint8, stretched to the network's size.
    size: Size  # The upright photo's own.
    turn: int  # The EXIF orientation that was applied.
    spacing_mm: tuple[float, float] | None  # Between rows, and between columns.


def read_photo(source: PhotoSource, size: Size = DEFAULT_SIZE) -> Photo:
    """Reads a file, a Pillow image or an (H, W[, 3 or 4]) array for a network that takes `size`."""
    if isinstance(source, np.ndarray):
        return _reduce(_from_array(source), size, may_draft=False)
    if isinstance(source, Image.Image):
        return _reduce(source, size, may_draft=False)  # Drafting would shrink the caller's own image.
    with open_picture(Path(source)) as image:
        return _reduce(image, size, may_draft=True)


def read_whole_photo(path: Path) -> Image.Image:
    """The upright sRGB photo at its own size, for a viewer that cannot open the file as we do."""
    with open_picture(path) as image:
        return _srgb(upright(_eight_bit(image), orientation(image)), image.info.get("icc_profile"))


def with_spacing(photo: Photo, spacing_mm: float | None) -> Photo:
    """The photo with a user's pixel spacing, unless its file gave one."""
    if spacing_mm is not None and not spacing_mm > 0:
        raise InputError(f"A pixel spacing is a positive number of millimetres, not {spacing_mm}.")
    return replace(photo, spacing_mm=(spacing_mm, spacing_mm)) if spacing_mm and not photo.spacing_mm else photo


def scale_pixels(values: Any, scaling: str) -> Any:
    """Float pixels from 0 to 255, as an array or tensor (..., 3, H, W), scaled for a network.

    `unit` is 0 to 1. `stretch` spreads each image's own range over 0 to 255, as MHA-UNet's authors did.
    """
    if scaling == "unit":
        return values / 255
    axes = (-3, -2, -1)
    low, high = (
        (values.min(axes), values.max(axes))
        if isinstance(values, np.ndarray)
        else (values.amin(axes), values.amax(axes))
    )
    low, high = low[..., None, None, None], high[..., None, None, None]
    return (values - low) * (255 / (high - low + (high == low)))


def _reduce(image: Image.Image, size: Size, may_draft: bool) -> Photo:
    turn, info = orientation(image), image.info
    stored = image.size
    side = max(size)
    factor = min(1.0, max(2 * side / max(stored), side / min(stored)))
    reduced = (max(round(stored[0] * factor), 1), max(round(stored[1] * factor), 1))
    order = -1 if turn >= 5 else 1
    width, height = stored[::order]

    # A JPEG decodes at a half, a quarter or an eighth for a fraction of the cost. The box is the photo within that.
    drafted = image.draft(None, (reduced[0] * 3 // 4 + 1, reduced[1] * 3 // 4 + 1)) if may_draft else None
    image = _eight_bit(image)
    if drafted:
        image = image.resize(reduced, Image.Resampling.BILINEAR, drafted[1])
    image = upright(image, turn).resize(
        (reduced[::order][0], reduced[::order][1]), Image.Resampling.BILINEAR, None, 1.5
    )
    preview = _srgb(image, info.get("icc_profile"))
    pixels = np.asarray(preview.resize(size[::-1], Image.Resampling.BILINEAR)).transpose(2, 0, 1)
    return Photo(preview, np.ascontiguousarray(pixels), (height, width), turn, info.get("spacing_mm"))


def _from_array(array: np.ndarray) -> Image.Image:
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise InputError(f"A photo array is (height, width) or (height, width, 3 or 4), not {array.shape}.")
    return Image.fromarray(as_uint8(array[..., 0] if array.shape[2:] == (1,) else array))


def as_uint8(values: np.ndarray) -> np.ndarray:
    """Pixel values as 0 to 255: floats up to 1 from that range, and larger values from the bits that they use."""
    if values.dtype == np.uint8:
        return values
    if not np.isfinite(values).all() or values.min() < 0:
        raise InputError("The photo has negative or undefined pixel values. Give it as saved, not normalised.")
    top = float(values.max())
    full = 1 if top <= 1 else next((limit for limit in (255, 4095, 65535) if top <= limit), top)
    return np.rint(values * np.float32(255 / full)).astype(np.uint8)


def _eight_bit(image: Image.Image) -> Image.Image:
    """L, RGB or CMYK. Transparent parts turn black, like the dark surround of a dermatoscope."""
    if image.mode.startswith(("I", "F")):
        return Image.fromarray(as_uint8(np.asarray(image)))
    if image.has_transparency_data:
        rgba = image.convert("RGBA")
        return Image.composite(rgba.convert("RGB"), Image.new("RGB", image.size), rgba)
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    transform = _colour_transform(profile, image.mode) if profile else None
    converted = transform.apply(image) if transform else image.convert("RGB")
    converted.info = {}  # EXIF and the like must not follow the pixels into anything that we write.
    return converted


@lru_cache(maxsize=16)
def _colour_transform(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        flags = ImageCms.Flags.NOCACHE  # The cache is not safe to share between threads.
        return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB", flags=flags)
    except ImageCms.PyCMSError:
        return None  # A viewer, too, shows the photo without a profile that is damaged or does not fit it.
