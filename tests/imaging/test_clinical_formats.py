import json

import highdicom
import nibabel
import numpy as np
import pytest
from PIL import Image, ImageDraw

from custom_nets import InputError
from custom_nets.data.layouts import find_cases
from custom_nets.imaging.masks import read_truth
from custom_nets.imaging.photos import read_photo
from tests.clinical import AFFINE, PATIENT, PIXELS, write_dicom, write_nifti
from tests.support import SAMPLE, dermseg, overlap, png, rows


@pytest.mark.parametrize("colours", ["RGB", "YBR_FULL"])
def test_dicom_colour_space_and_spacing_are_honoured(tmp_path, colours):
    write_dicom(tmp_path / "a.dcm", colours)
    photo = read_photo(tmp_path / "a.dcm")
    assert photo.spacing_mm == (0.02, 0.01)
    assert np.abs(photo.pixels - read_photo(PIXELS).pixels.astype(int)).max() <= 2


def test_a_dicom_segmentation_refers_to_its_source_and_nothing_else_names_the_patient(tmp_path, segmenter):
    source, out = write_dicom(tmp_path / "a.dcm"), tmp_path / "out"
    done = dermseg("segment", tmp_path / "a.dcm", "-o", out, "--format", "dicom", "--format", "nifti", "--explain")
    written = highdicom.seg.segread(out / "dicom" / "a_segmentation.dcm")
    mask = written.get_pixels_by_source_instance([source.SOPInstanceUID], ignore_spatial_locations=True)[0, ..., 0]
    np.testing.assert_array_equal(mask > 0, segmenter(PIXELS).mask)
    assert (written.StudyInstanceUID, written.PatientID) == (source.StudyInstanceUID, source.PatientID)
    assert "Unneeded" not in str(written)
    assert float(rows(out / "results.csv")[0]["area_mm2"]) == pytest.approx(mask.sum() * 0.0002)
    assert [p.parent.name for p in out.rglob("*") if p.is_file() and PATIENT.encode() in p.read_bytes()] == ["dicom"]
    assert PATIENT not in done.stdout + done.stderr


def test_exif_reaches_no_output(tmp_path):
    tags = Image.Exif()
    tags[270] = tags[315] = PATIENT
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", exif=tags, comment=PATIENT)
    dermseg("segment", tmp_path / "a.jpg", "-o", tmp_path / "out", "--probabilities")
    written = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(written) > 5
    assert not any(PATIENT.encode() in path.read_bytes() for path in written)


@pytest.mark.parametrize("form", ["records", "vectors", "planes", "grey"])
def test_a_nifti_mask_keeps_its_sources_affine_and_is_a_mask_to_train_on(tmp_path, segmenter, form):
    across = np.ascontiguousarray(PIXELS.swapaxes(0, 1))
    records = across.view([("R", "u1"), ("G", "u1"), ("B", "u1")])
    values = {
        "records": records,
        "vectors": across[:, :, None, None],
        "planes": across,
        "grey": across[..., 1] * np.float32(1),
    }
    write_nifti(tmp_path / "a.nii.gz", values[form])
    dermseg("segment", tmp_path / "a.nii.gz", "-o", tmp_path / "out", "--format", "nifti", "--no-report")
    expected = segmenter(PIXELS[..., 1] if form == "grey" else PIXELS).mask
    written = nibabel.load((tmp_path / "out/nifti/a_segmentation.nii.gz").rename(tmp_path / "a_mask.nii.gz"))
    np.testing.assert_allclose(written.affine, AFFINE, atol=1e-6)
    np.testing.assert_array_equal(written.get_fdata().squeeze().T, expected)
    assert written.header["descrip"] == b""
    (case,) = find_cases(tmp_path)
    photo = read_photo(case.photo)
    np.testing.assert_array_equal(read_truth(case.mask, photo), expected)
    assert photo.spacing_mm == pytest.approx((0.02, 0.01))


def test_volumes_are_refused(tmp_path):
    with pytest.raises(InputError, match="2D pictures only"):
        read_photo(write_nifti(tmp_path / "scan.nii", np.zeros((20, 20, 9), np.int16)))
    write_dicom(tmp_path / "clip.dcm", NumberOfFrames=2)
    with pytest.raises(InputError, match="2 frames"):
        read_photo(tmp_path / "clip.dcm")


def test_geojson_and_coco_outline_the_mask(tmp_path):
    dermseg("segment", SAMPLE, "-o", tmp_path, "--format", "geojson", "--format", "coco")
    mask = png(tmp_path / "masks" / f"{SAMPLE.stem}_segmentation.png")
    (feature,) = json.loads((tmp_path / "geojson" / f"{SAMPLE.stem}_segmentation.geojson").read_text())["features"]
    coco = json.loads((tmp_path / "coco.json").read_text())
    (ring,), (annotation,) = feature["geometry"]["coordinates"], coco["annotations"]
    assert ring[0] == ring[-1]
    for points in (np.ravel(ring).tolist(), annotation["segmentation"][0]):
        canvas = Image.new("1", mask.shape[::-1])
        ImageDraw.Draw(canvas).polygon(points, 1)
        assert overlap(np.asarray(canvas), mask) > 0.985
    left, top, right, bottom = Image.fromarray(mask).getbbox()
    assert annotation["bbox"] == pytest.approx([left, top, right - left, bottom - top], abs=1.5)
    assert (annotation["area"], coco["images"][0]["width"]) == (mask.sum(), mask.shape[1])
