"""A photo as DICOM and as NIfTI, with a patient's name in its headers."""

import nibabel
import numpy as np
import pydicom
from PIL import Image
from pydicom.pixels import convert_color_space

from tests.support import SAMPLE

PIXELS = np.asarray(Image.open(SAMPLE).crop((0, 0, 802, 602)))
AFFINE = np.array([[0, 0.02, 0, 5], [-0.01, 0, 0, 7], [0, 0, 1, 9], [0, 0, 0, 1]])
PATIENT = "Zebediah"


def write_dicom(path, colours="RGB", **changes):
    photo = pydicom.Dataset()
    photo.SOPClassUID, photo.Modality = pydicom.uid.DermoscopicPhotographyImageStorage, "DMS"
    photo.StudyInstanceUID, photo.SeriesInstanceUID = pydicom.uid.generate_uid(), pydicom.uid.generate_uid()
    photo.set_pixel_data(convert_color_space(PIXELS, "RGB", colours), colours, 8)
    photo.PatientName, photo.PatientID, photo.PixelSpacing = f"Doe^{PATIENT}", f"{PATIENT}-1", [0.02, 0.01]
    photo.PatientComments = photo.StudyDescription = "Unneeded detail"
    photo.update(changes)
    photo.save_as(path, enforce_file_format=True)
    return photo


def write_nifti(path, values):
    volume = nibabel.Nifti1Image(values, AFFINE)
    volume.header.set_xyzt_units("mm")
    volume.header["descrip"] = PATIENT
    nibabel.save(volume, path)
    return path
