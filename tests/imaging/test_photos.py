import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

from custom_nets import InputError
from custom_nets.imaging.photos import read_photo
from tests.support import SAMPLE, overlap

pillow_heif.register_heif_opener()
STORED_AS = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # EXIF orientation: the Pillow transpose that it undoes.


@pytest.fixture(scope="module")
def clean():
    return Image.open(SAMPLE).crop((0, 0, 801, 603))


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGBA"), ("a.BMP", "RGB"), ("a.tiff", "RGB"), ("a.webp", "RGB")])
def test_a_lossless_copy_gives_the_same_pixels(clean, tmp_path, name, mode):
    clean.convert(mode).save(tmp_path / name, lossless=True)
    np.testing.assert_array_equal(read_photo(tmp_path / name).pixels, read_photo(clean).pixels)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
@pytest.mark.parametrize("orientation", STORED_AS)
def test_every_orientation_is_read_as_a_viewer_shows_it(clean, tmp_path, orientation, suffix):
    path = tmp_path / f"turned{suffix}"
    clean.transpose(STORED_AS[orientation]).save(path, exif=exif(orientation), quality=95)
    assert ImageOps.exif_transpose(Image.open(path)).size == clean.size
    photo = read_photo(path)
    assert photo.size == (603, 801)
    assert np.abs(photo.pixels - read_photo(clean).pixels.astype(int)).mean() <= (
        0 if suffix in (".png", ".tif") else 1.5
    )


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("progressive.jpg", "RGB", {"progressive": True}),
        ("cmyk.jpg", "CMYK", {}),
        ("two.jpg", "RGB", {"format": "MPO", "save_all": True, "append_images": [Image.new("RGB", (80, 60))]}),
        ("phone.HEIC", "RGB", {}),
        ("palette.png", "P", {}),
        ("bad_profile.jpg", "RGB", {"icc_profile": b"damaged"}),
    ],
)
def test_a_lossy_copy_gives_nearly_the_same_mask(clean, segmenter, tmp_path, name, mode, options):
    (clean.quantize() if mode == "P" else clean.convert(mode)).save(tmp_path / name, quality=90, **options)
    assert overlap(segmenter(tmp_path / name).mask, segmenter(clean).mask) > 0.95


def test_an_embedded_profile_is_converted_to_srgb(clean, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")  # Red for blue.
    Image.fromarray(np.asarray(clean)[..., ::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    assert np.abs(read_photo(tmp_path / "a.png").pixels - read_photo(clean).pixels.astype(int)).max() <= 2


def test_sixteen_bit_grey_reads_as_eight_bit_grey(clean, tmp_path):
    Image.fromarray(np.asarray(clean.convert("L")).astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_photo(tmp_path / "deep.png").pixels, read_photo(clean.convert("L")).pixels)


@pytest.mark.parametrize(
    ("mode", "size", "reason"),
    [
        ("L", (400, 300), "no colour"),
        ("RGB", (40, 30), "very small photo"),
        ("RGB", (1, 1), "very small photo"),
        ("RGB", (4000, 200), "very wide photo"),
    ],
)
def test_odd_photos_get_a_mask_of_their_size_and_a_review(clean, segmenter, mode, size, reason):
    result = segmenter(clean.convert(mode).resize(size))
    assert result.mask.shape == size[::-1]
    assert result.measurements.area_px == result.mask.sum()
    assert reason in result.review_reasons


@pytest.mark.parametrize(
    "content", [b"", b"not a photo", SAMPLE.read_bytes()[:40_000]], ids=["empty", "text", "truncated"]
)
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.jpg"):
        read_photo(tmp_path / "bad.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [14_200, 60_000])
def test_over_200_megapixels_is_refused_from_the_header(tmp_path, side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT"]
    framed = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + framed)
    with pytest.raises(InputError, match="200 megapixels"):
        read_photo(tmp_path / "huge.png")


def test_a_callers_image_is_left_as_it_was_and_arrays_are_checked():
    image = Image.open(SAMPLE)
    size = image.size
    assert read_photo(image).size == size[::-1] == image.size[::-1]
    np.testing.assert_array_equal(read_photo(np.asarray(image) / 255).pixels, read_photo(image).pixels)
    with pytest.raises(InputError, match="height, width, 3"):
        read_photo(np.zeros((3, 64, 64), np.uint8))
