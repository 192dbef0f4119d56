import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter
from skimage.transform import resize

from custom_nets import InputError
from custom_nets.imaging.geometry import enlarge_mask, reduce_mask
from custom_nets.imaging.masks import read_mask, read_truth, write_grey, write_outline
from custom_nets.imaging.photos import read_photo
from tests.support import disc, overlap, save

MASK = disc((120, 160), (45, 55), 30)
ONES = MASK.astype(np.uint8)


def paletted(colours):
    image = Image.fromarray(ONES).convert("P")
    image.putpalette(colours)
    return image


def painted(lesion, skin):
    return Image.fromarray(np.where(MASK[..., None], lesion, skin).astype(np.uint8))


FORMS = {
    "0 and 1.png": Image.fromarray(ONES),
    "0 and 255.bmp": Image.fromarray(ONES * 255),
    "one bit.png": Image.fromarray(MASK),
    "16 bit.png": Image.fromarray(ONES.astype(np.uint16) * 65535),
    "16 bit ones.png": Image.fromarray(ONES.astype(np.uint16)),
    "float.tif": Image.fromarray(ONES.astype(np.float32)),
    "palette.png": paletted([0, 0, 0, 128, 0, 0]),
    "black palette.png": paletted([0, 0, 0, 0, 0, 0]),
    "rgb ones.png": painted([1, 1, 1], [0, 0, 0]),
    "blue.png": painted([0, 0, 255], [0, 0, 0]),
    "viridis.png": painted([253, 231, 36, 255], [68, 1, 84, 255]),
    "alpha only.png": painted([0, 0, 0, 255], [255, 255, 255, 0]),
    "soft.png": Image.fromarray(ONES * 255).filter(ImageFilter.GaussianBlur(1.5)),
    "lossy.jpg": Image.fromarray(ONES * 255),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_way_of_saving_a_mask_gives_the_same_truth(tmp_path, name):
    FORMS[name].save(tmp_path / name)
    assert overlap(read_truth(tmp_path / name), MASK) >= (0.99 if name in ("soft.png", "lossy.jpg") else 1)


@pytest.mark.parametrize("values", [(1, 2), (128, 255)])
def test_several_classes_get_a_message(tmp_path, values):
    classes = ONES * values[0] + disc(MASK.shape, (90, 120), 15) * values[1]
    with pytest.raises(InputError, match="several classes"):
        read_mask(save(tmp_path / "a.png", classes.astype(np.uint8)))


def test_an_inverted_mask_gets_a_message_and_a_huge_lesion_does_not(tmp_path):
    with pytest.raises(InputError, match="inverted"):
        read_truth(save(tmp_path / "inverted.png", ~MASK))
    assert read_truth(save(tmp_path / "huge.png", disc(MASK.shape, (60, 80), 95))).mean() > 0.98


def turned_photo(path, orientation, transpose, pixels):
    tags = Image.Exif()
    tags[274] = orientation
    Image.fromarray(pixels).transpose(transpose).save(path, exif=tags)
    return read_photo(path)


@pytest.mark.parametrize(
    ("orientation", "transpose"), [(3, Image.Transpose.ROTATE_180), (6, Image.Transpose.ROTATE_90)]
)
@pytest.mark.parametrize("drawn_upright", [True, False])
def test_a_turned_photo_gets_its_mask_however_that_was_drawn(tmp_path, orientation, transpose, drawn_upright):
    photo = turned_photo(tmp_path / "a.jpg", orientation, transpose, 200 - 120 * ONES)
    mask = Image.fromarray(MASK)
    (mask if drawn_upright else mask.transpose(transpose)).save(tmp_path / "mask.png")
    np.testing.assert_array_equal(read_truth(tmp_path / "mask.png", photo), MASK)


def test_when_the_turn_cannot_be_told_it_says_so_unless_we_wrote_the_mask(tmp_path):
    photo = turned_photo(tmp_path / "a.jpg", 3, Image.Transpose.ROTATE_180, np.full_like(ONES, 180))
    with pytest.raises(InputError, match="Cannot tell"):
        read_truth(save(tmp_path / "theirs.png", MASK), photo)
    write_grey(tmp_path / "ours.png", MASK)
    np.testing.assert_array_equal(read_truth(tmp_path / "ours.png", photo), MASK)


@given(st.integers(0, 999), st.integers(12, 900), st.integers(16, 900))
def test_enlarging_is_bilinear_interpolation_and_the_png_holds_it(tmp_path_factory, seed, height, width):
    logits = np.random.default_rng(seed).normal(size=(12, 16)).astype(np.float32)
    expected = resize(logits, (height, width), order=1, mode="edge", anti_aliasing=False)
    mask, path = enlarge_mask(logits, (height, width)), tmp_path_factory.mktemp("png") / "a.png"
    assert (np.abs(expected[mask != (expected > 0)]) < 1e-4).all()
    write_outline(path, logits, (height, width))
    np.testing.assert_array_equal(np.asarray(Image.open(path)), mask * 255)


@given(st.integers(200, 900), st.integers(200, 900), st.floats(0, 1), st.floats(0, 1))
def test_a_mask_survives_the_round_trip_through_the_networks_size(height, width, down, across):
    mask = disc((height, width), (down * height, across * width), 0.3 * min(height, width))
    assert overlap(enlarge_mask(reduce_mask(mask, (192, 192)) - np.float32(127.5), mask.shape), mask) > 0.975
