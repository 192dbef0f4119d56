import numpy as np
import pytest
from scipy import ndimage

from custom_nets import InputError, Segmenter
from custom_nets.inference.calibrating import calibrate
from custom_nets.networks.bundle import Bundle
from tests.support import dermseg, drawn, overlap, save


def in_style(mask, pixels):
    return (
        ndimage.distance_transform_edt(~mask) <= pixels
        if pixels >= 0
        else ndimage.distance_transform_edt(mask) > -pixels
    )


def clinic(folder, segmenter, pixels, count=20):
    for seed in range(count):
        photo = save(folder / "images" / f"{seed}.png", drawn(seed, (192, 256))[0])
        save(folder / "masks" / f"{seed}.png", in_style(segmenter(photo).mask, pixels))
    return folder


@pytest.mark.parametrize("pixels", [-6, 9])
def test_a_style_is_recovered_from_masks_shrunk_or_grown(tmp_path, segmenter, pixels):
    said = dermseg(
        "calibrate", "skinformer", clinic(tmp_path / "data", segmenter, pixels), "-o", tmp_path / "ours"
    ).stdout
    assert "cross-validated" in said
    ours, photos = Segmenter(tmp_path / "ours"), [drawn(seed, (192, 256))[0] for seed in range(100, 108)]
    truths = [in_style(segmenter(photo).mask, pixels) for photo in photos]
    before, after = (
        np.mean([overlap(s(p).mask, t) for p, t in zip(photos, truths, strict=True)]) for s in (segmenter, ours)
    )
    assert before < 0.8 < 0.95 < after


def test_the_default_is_kept_if_nothing_beats_it(tmp_path, segmenter):
    result, _ = calibrate("skinformer", clinic(tmp_path / "data", segmenter, 0, 8), tmp_path / "ours")
    assert not result.changed
    assert Bundle(tmp_path / "ours").info == Bundle.find("skinformer").info
    with pytest.raises(InputError, match="not empty"):
        calibrate("skinformer", tmp_path / "data", tmp_path / "ours")
