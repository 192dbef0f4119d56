from dataclasses import asdict

import numpy as np
import pytest
from skimage.color import rgb2lab

from custom_nets.analysis.colour import to_lab
from custom_nets.analysis.measurements import measure
from custom_nets.imaging.geometry import resize_map
from custom_nets.imaging.photos import read_photo, with_spacing

SKIN, BROWN, BLACK = (220, 180, 160), (130, 85, 60), (40, 35, 45)


def lesion(depth, colour=lambda x, y: np.array(BROWN), turn=0.0, scale=1.0, spacing=None):
    """Measures a lesion given as functions of x and y, in a photo of 800x600 of those units."""
    rows, columns = (np.indices((int(600 * scale), int(800 * scale))) + 0.5) / scale
    rows, columns = rows - 300, columns - 400
    x, y = columns * np.cos(turn) + rows * np.sin(turn), rows * np.cos(turn) - columns * np.sin(turn)
    pixels = np.where(depth(x, y)[..., None] > 0, colour(x[..., None], y[..., None]), SKIN).astype(np.uint8)
    return measure(with_spacing(read_photo(pixels), spacing), resize_map(depth(x, y).astype(np.float32), (192, 192)))


def circle(x, y):
    return 150 - np.hypot(x, y)


def ellipse(x, y):
    return 100 * (1 - np.hypot(x / 200, y / 100))


def lopsided(x, y):
    angle = np.arctan2(y, x)
    return 140 + 40 * np.cos(2 * angle) + 40 * np.sin(3 * angle + 0.9) + 25 * np.sin(4 * angle) - np.hypot(x, y)


def test_a_circle_has_its_known_measures():
    found = lesion(circle, spacing=0.02)
    expected = [np.pi * 150**2, 300 * np.pi, 300, 9 * np.pi, 6 * np.pi, 6, 1]
    assert list(asdict(found).values())[:7] == pytest.approx(expected, rel=0.003)
    assert found.asymmetry < 0.05
    assert found.colour_spread < 0.5
    assert found.contrast == pytest.approx(np.linalg.norm(np.diff(rgb2lab(np.uint8([SKIN, BROWN])), axis=0)), rel=0.01)
    assert found.touches_frame is False


def test_an_ellipse_has_its_known_measures_and_no_millimetres_without_a_spacing():
    found = lesion(ellipse, turn=0.5)
    assert (found.area_px, found.perimeter_px, found.diameter_px) == pytest.approx(
        (20000 * np.pi, 968.84, 400), rel=0.005
    )
    assert found.asymmetry < 0.1
    assert found.area_mm2 is found.diameter_mm is None


def test_a_lesion_at_the_edge_touches_the_frame_and_none_measures_nothing():
    half = lesion(lambda x, y: circle(x - 400, y))
    assert half.touches_frame
    assert half.perimeter_px == pytest.approx(150 * np.pi + 300, rel=0.01)
    assert set(asdict(lesion(lambda x, y: circle(x, y) - 200)).values()) == {0, None}


@pytest.mark.parametrize(("turn", "scale"), [(0.7, 1), (np.pi / 2, 1), (0, 0.4), (2.3, 2)])
def test_rotation_and_resolution_change_nothing(turn, scale):
    def colour(x, y):
        return np.where(np.hypot(x - 50, y - 30) < 50, BLACK, BROWN)

    first, second = lesion(lopsided, colour, spacing=0.02), lesion(lopsided, colour, turn, scale, 0.02 / scale)
    for name in ("area_mm2", "perimeter_mm", "diameter_mm", "border_irregularity", "contrast"):
        assert getattr(second, name) == pytest.approx(getattr(first, name), rel=0.015)
    assert (second.asymmetry, second.colour_spread) == pytest.approx((first.asymmetry, first.colour_spread), rel=0.08)


def test_asymmetry_counts_outline_colour_and_structure_on_each_axis():
    def three_colours(x, y):
        return np.where(x > 20, np.where(y > 0, BLACK, (200, 60, 70)), BROWN)

    def network_on_one_side(x, y):
        return BROWN + 35 * np.sign(np.sin(x / 5) * np.sin(y / 5)) * (x > 0)

    assert 0.7 < lesion(circle, lambda x, y: np.where(x > 0, BLACK, BROWN)).asymmetry < 1.2
    assert 0.5 < lesion(circle, network_on_one_side).asymmetry < 1.2
    assert lesion(circle, three_colours).asymmetry > 1.5
    blends = [lesion(lambda x, y, t=t: (1 - t) * circle(x, y) + t * lopsided(x, y)).asymmetry for t in (0, 0.3, 0.6, 1)]
    assert blends == sorted(blends)
    assert blends[-1] > 1


def test_lab_is_scikit_images():
    colours = np.random.default_rng(0).integers(256, size=(500, 3), dtype=np.uint8)
    np.testing.assert_allclose(to_lab(colours), rgb2lab(colours), atol=0.02)
