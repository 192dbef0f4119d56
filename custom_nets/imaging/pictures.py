"""Opening a picture file of any supported format, photo or mask, as a Pillow image."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import ExifTags, Image

from custom_nets.errors import InputError

MAX_PIXELS = 200_000_000
HEIF = (".heic", ".heif")
NIFTI = (".nii.gz", ".nii")
DICOM = (".dcm", ".dicom")
SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", *HEIF, *NIFTI, *DICOM)
PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


# A name such as `1` means nothing outside its folder; these name the same photo everywhere.
PUBLIC_ID = re.compile(r"ISIC_\d{7}|IMD\d{3}", re.IGNORECASE)


def stem(path: Path) -> str:
    """The name without its extension, `.nii.gz` included."""
    return path.name[: -len(NIFTI[0])] if path.name.lower().endswith(NIFTI[0]) else path.stem


def check_pixel_count(path: Path, height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise _too_large(path)


@contextmanager
def open_picture(path: Path) -> Iterator[Image.Image]:
    """The picture, not yet decoded where the format allows. Any failure to read it inside the block names the file.

    A format that knows its pixel spacing gives it as `info["spacing_mm"]`, between rows and then between columns.
    """
    try:
        with _open(path) as image:
            check_pixel_count(path, image.height, image.width)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise _too_large(path) from None
    except Image.UnidentifiedImageError:
        raise InputError(f"{path} is not a picture that can be read. Is it empty or damaged?") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:  # What Pillow's decoders raise for damaged files.
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def orientation(image: Image.Image) -> int:
    """The EXIF turn that the image still needs to be upright; 1 for none. Pillow turns a TIFF by itself."""
    value = 1 if image.format == "TIFF" else image.getexif().get(ExifTags.Base.Orientation, 1)
    return value if value in TURNS else 1


def upright(image: Image.Image, turn: int) -> Image.Image:
    return image.transpose(TURNS[turn]) if turn in TURNS else image


def _open(path: Path) -> Image.Image:
    name = path.name.lower()
    if name.endswith(NIFTI):
        from custom_nets.imaging.nifti import read_nifti

        return read_nifti(path)
    if name.endswith(DICOM):
        from custom_nets.imaging.dicom import read_dicom

        return read_dicom(path)
    if name.endswith(HEIF):
        from pillow_heif import register_heif_opener

        register_heif_opener()
        return Image.open(path, formats=("HEIF", *PILLOW_FORMATS))
    return Image.open(path, formats=PILLOW_FORMATS)


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} has more than {MAX_PIXELS // 10**6} megapixels, which is the limit. Reduce it first.")
