import runpy

import numpy as np
import pytest
import torch
from PIL import Image

from custom_nets import InputError, MHAUNet, Segmenter
from custom_nets.analysis.eica import PUBLISHED_RULE
from tests.support import SAMPLE, SHARED, dermseg

REFERENCE = SHARED / "mha_reference"
pytestmark = pytest.mark.skipif(not REFERENCE.is_dir(), reason="needs the released network's outputs")


@pytest.fixture(scope="module")
def reference():
    return runpy.run_path(str(REFERENCE / "reference_weights.py"))


@pytest.mark.parametrize(("width", "parameters"), [("narrow", 15_643_543), ("full", 215_235_283)])
def test_a_released_checkpoint_gives_the_authors_outputs(reference, width, parameters):
    network, expected = (
        MHAUNet.from_released(reference["state_dict"](width)),
        np.load(REFERENCE / f"{width}_expected.npz"),
    )
    assert sum(p.numel() for p in network.parameters()) == parameters
    for rows, columns in [(256, 256), (128, 192)]:
        with torch.no_grad():
            outputs = network.forward_all(reference["image"](rows, columns))
        for name, ours in [("mask", outputs["outlines"]), ("orders", outputs["orders"][:, :, 0])]:
            np.testing.assert_allclose(
                ours.sigmoid().squeeze(), expected[f"{name}_{rows}x{columns}"].squeeze(), 0, 2e-5
            )


def test_an_imported_bundle_scales_its_input_as_the_authors_did(reference, tmp_path):
    weights = reference["state_dict"]("narrow")
    torch.save({"model_state_dict": weights, "loss": np.float64(0.2)}, tmp_path / "latest.pth")
    dermseg("import", tmp_path / "latest.pth", "-o", tmp_path / "bundle")
    pixels = np.asarray(Image.open(SAMPLE).resize((256, 256))) // 2 + 20
    result = Segmenter(tmp_path / "bundle", runtime="torch")(pixels)
    stretched = (pixels - pixels.min()) / np.ptp(pixels) * 255
    with torch.no_grad():
        expected = MHAUNet.from_released(weights)(torch.tensor(stretched).float().permute(2, 0, 1)[None])
    np.testing.assert_allclose(result.outputs["outlines"], expected[0], atol=1e-3)
    assert result.info.calibration.eica == PUBLISHED_RULE


def test_a_checkpoint_with_a_part_missing_is_refused(reference):
    weights = reference["state_dict"]("narrow")
    del weights["final.bias"]
    with pytest.raises(InputError, match=r"head\.conv\.bias"):
        MHAUNet.from_released(weights)
