"""Masks to and from viewers. 3D Slicer reads with ITK, so a volume gets the geometry that ITK gives the photo."""

from pathlib import Path

import numpy as np
import SimpleITK

from custom_nets.errors import InputError
from custom_nets.imaging.masks import read_truth, write_grey
from custom_nets.imaging.photos import Photo
from custom_nets.imaging.pictures import NIFTI

VOLUMES = (".nrrd", *NIFTI)


def write_volume(path: Path, mask: np.ndarray, shown: Path) -> None:
    """A one-slice label volume of 0 and 1 that lies on `shown`, the file that the viewer opened."""
    SimpleITK.WriteImage(_on_photo(mask, shown), path, useCompression=True, compressionLevel=1)


def read_label(path: Path, photo: Photo, shown: Path) -> np.ndarray:
    """A submitted label as the upright mask of the photo, checked like any truth."""
    if path.name.lower().endswith(VOLUMES):
        try:
            label = SimpleITK.ReadImage(path)
        except RuntimeError:
            raise InputError("The label cannot be read as NRRD or NIfTI.") from None
        if path.name.lower().endswith(".seg.nrrd") and label.GetDimension() == 3:  # It may be cropped to the lesion.
            frame = _on_photo(np.zeros(photo.size, bool), shown)
            label = SimpleITK.Resample(label, frame, interpolator=SimpleITK.sitkNearestNeighbor)
        values = SimpleITK.GetArrayFromImage(label).squeeze()
        if values.ndim != 2 or np.unique(values[values != 0]).size > 1:
            raise InputError("A label must be one slice with one segment, the lesion.")
        converted = path.with_name(f"{path.name}.png")
        write_grey(converted, values != 0)
        try:
            return read_truth(converted, photo)
        finally:
            converted.unlink()
    return read_truth(path, photo)


def itk_header(path: Path) -> SimpleITK.ImageFileReader | None:
    """None if ITK cannot open the file, as with DICOM's Dermoscopic Photography class."""
    header = SimpleITK.ImageFileReader()
    header.SetFileName(str(path))
    try:
        header.ReadImageInformation()
    except RuntimeError:
        return None
    return header


def _on_photo(mask: np.ndarray, shown: Path) -> SimpleITK.Image:
    volume = SimpleITK.GetImageFromArray(mask.view(np.uint8)[None])
    if (header := itk_header(shown)) is None:
        return volume  # An upload that ITK cannot open is not shown by it either.
    axes = min(header.GetDimension(), 3)
    direction = np.eye(3)
    direction[:axes, :axes] = np.reshape(header.GetDirection(), (header.GetDimension(), -1))[:axes, :axes]
    volume.SetDirection(direction.ravel().tolist())
    volume.SetSpacing((*header.GetSpacing(), 1.0)[:3])
    volume.SetOrigin((*header.GetOrigin(), 0.0)[:3])
    return volume
