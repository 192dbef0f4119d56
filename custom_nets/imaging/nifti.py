"""2D NIfTI files. The first axis runs along a row, as ITK and 3D Slicer have it."""

import zlib
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from PIL import Image

from custom_nets.errors import InputError
from custom_nets.files import atomic
from custom_nets.imaging.photos import as_uint8
from custom_nets.imaging.pictures import NIFTI, check_pixel_count

MILLIMETRES = {"meter": 1000.0, "mm": 1.0, "micron": 0.001}


def read_nifti(path: Path) -> Image.Image:
    volume = _load(path)
    dtype, shape = volume.get_data_dtype(), [*volume.shape, 1, 1]
    width, height, rest = shape[0], shape[1], shape[2:]
    extra = [side for side in rest if side != 1]
    # Colour is a record type, a vector axis after the spatial ones, or three planes of bytes.
    is_colour = extra in ([3], [4]) and not dtype.names and (rest[0] == 1 or (dtype == np.uint8 and extra == [3]))
    if (extra and not is_colour) or min(width, height) == 1:
        raise InputError(f"{path} is a volume of shape {volume.shape}. dermseg takes 2D pictures only.")
    check_pixel_count(path, height, width)
    try:
        values = np.asarray(volume.dataobj).reshape(width, height, *extra)
    except zlib.error as error:
        raise InputError(f"{path} is damaged: {error}.") from error
    values = (structured_to_unstructured(values) if dtype.names else values).swapaxes(0, 1)
    if values.ndim == 3:
        image = Image.fromarray(np.ascontiguousarray(as_uint8(values)))
    else:
        image = Image.fromarray(np.ascontiguousarray(values, np.uint8 if values.dtype == np.uint8 else np.float32))

    across, down = (float(zoom) for zoom in volume.header.get_zooms()[:2])
    unit = MILLIMETRES.get(volume.header.get_xyzt_units()[0])
    if unit and (across, down) != (1, 1):  # Converters write 1 mm when they know nothing.
        image.info["spacing_mm"] = (down * unit, across * unit)
    return image


def write_nifti_mask(path: Path, mask: np.ndarray, source: Path, spacing_mm: tuple[float, float] | None) -> None:
    """A 0/1 mask that lies on its photo in a viewer: with a NIfTI source's affine, else with ITK's for a picture."""
    down, across = spacing_mm or (1, 1)
    values, affine, units = mask.T.astype(np.uint8)[..., None], np.diag([-across, -down, 1, 1]), "mm"
    if source.name.lower().endswith(NIFTI):
        volume = _load(source)
        values = values[..., 0] if len(volume.shape) == 2 else values
        affine, units = volume.affine, volume.header.get_xyzt_units()[0]
    written = nibabel.Nifti1Image(values, affine)  # A new header: the source's text fields may name a patient.
    written.header.set_xyzt_units(units)
    with atomic(path) as partial:
        nibabel.save(written, partial)


def _load(path: Path) -> Any:
    try:
        return nibabel.load(path)
    except (nibabel.filebasedimages.ImageFileError, nibabel.spatialimages.HeaderDataError, zlib.error) as error:
        raise InputError(f"{path} is not a NIfTI file that can be read.") from error
