"""DICOM photos in, and DICOM Segmentations out. Only the pixels, colour profile and spacing leave the reader."""

import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
from PIL import Image

from custom_nets.errors import InputError
from custom_nets.files import atomic
from custom_nets.imaging.pictures import DICOM, check_pixel_count

try:
    import pydicom
except ImportError:
    raise InputError("DICOM needs an extra. In the checkout, run: pip install '.[dicom]'") from None

# pydicom's warnings quote the values that they are about, which may be a patient's.
warnings.filterwarnings("ignore", module="(pydicom|highdicom)")
pydicom.config.logger.disabled = True

# A Segmentation must have these, if only empty. Anonymisers often remove them.
COPIED = [
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
]


def read_dicom(path: Path) -> Image.Image:
    header = _read(path, stop_before_pixels=True)
    if "Rows" not in header or "Columns" not in header:
        raise InputError(f"{path} is a DICOM file with no picture in it.")
    if int(header.get("NumberOfFrames") or 1) > 1:
        raise InputError(f"{path} has {header.NumberOfFrames} frames. dermseg takes single photos only.")
    check_pixel_count(path, header.Rows, header.Columns)
    dataset = _read(path)
    try:
        values = dataset.pixel_array  # pydicom turns YBR into RGB.
        bits, colours = dataset.BitsStored, dataset.PhotometricInterpretation
        if colours == "PALETTE COLOR":
            values = pydicom.pixels.apply_color_lut(values, dataset)
            bits = 8 * values.itemsize
    except (AttributeError, ValueError, RuntimeError, NotImplementedError) as error:
        raise InputError(f"The pixels of {path} cannot be decoded: {str(error).splitlines()[0]}") from None
    if bits != 8:
        values = np.rint(values * np.float32(255 / (2**bits - 1))).clip(0, 255)
    values = values.astype(np.uint8, copy=False)
    image = Image.fromarray(255 - values if colours == "MONOCHROME1" else values)
    if dataset.get("ICCProfile"):
        image.info["icc_profile"] = dataset.ICCProfile
    spacing = dataset.get("PixelSpacing")
    if isinstance(spacing, pydicom.multival.MultiValue) and len(spacing) == 2 and min(spacing) > 0:
        image.info["spacing_mm"] = (float(spacing[0]), float(spacing[1]))
    return image


def write_dicom_segmentation(path: Path, mask: np.ndarray, source: Path) -> None:
    """A Segmentation in the source's study that refers to the source. It carries the patient, as the standard asks."""
    import highdicom
    from pydicom.sr.coding import Code

    if not source.name.lower().endswith(DICOM):
        raise InputError(f"{source} is not DICOM, and a DICOM Segmentation must refer to a DICOM photo.")
    original = _read(source, stop_before_pixels=True)
    photo = pydicom.Dataset()  # highdicom would copy every patient and study detail that it finds.
    photo.file_meta = original.file_meta
    needed = ["SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "SeriesInstanceUID", "Rows", "Columns"]
    if missing := [keyword for keyword in needed if not original.get(keyword)]:
        raise InputError(f"{source} lacks {', '.join(missing)}, which a DICOM Segmentation must refer to.")
    for keyword in (*needed, *COPIED, "ReferringPhysicianName", "Modality"):
        setattr(photo, keyword, original.get(keyword))
    for keyword in ("PatientOrientation", "LossyImageCompression", "SpecificCharacterSet"):
        if original.get(keyword):
            setattr(photo, keyword, original.get(keyword))

    release = version("dermseg")
    segment = highdicom.seg.SegmentDescription(
        segment_number=1,
        segment_label="lesion",
        segmented_property_category=Code("49755003", "SCT", "Morphologically Abnormal Structure"),
        segmented_property_type=Code("95324001", "SCT", "Skin lesion"),
        algorithm_type=highdicom.seg.SegmentAlgorithmTypeValues.AUTOMATIC,
        algorithm_identification=highdicom.AlgorithmIdentificationSequence(
            "dermseg", Code("123110", "DCM", "Artificial Intelligence"), release
        ),
    )
    segmentation = highdicom.seg.Segmentation(
        [photo],
        mask[None],
        highdicom.seg.SegmentationTypeValues.BINARY,
        [segment],
        series_instance_uid=highdicom.UID(),
        series_number=300,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="dermseg",
        manufacturer_model_name="dermseg",
        software_versions=release,
        device_serial_number="0",
        series_description="Lesion outline, for research only",
        omit_empty_frames=False,
    )
    with atomic(path) as partial:
        segmentation.save_as(partial)


def _read(path: Path, stop_before_pixels: bool = False) -> pydicom.Dataset:
    try:
        return pydicom.dcmread(path, stop_before_pixels=stop_before_pixels)
    except pydicom.errors.InvalidDicomError, pydicom.errors.BytesLengthException:
        raise InputError(f"{path} is not a DICOM file that can be read.") from None
