import numpy as np
import pytest
import torch
from monai.losses import DiceLoss

from custom_nets import InputError, MHAUNet, SkinFormer
from custom_nets.data.cache import reduce_cases
from custom_nets.data.layouts import find_cases
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import build_network, load_network, load_weights, read_checkpoint
from tests.support import ISIC2016, needs_real_data

NARROW = (8, 16, 32, 32, 32)
STFT_ALONE, STET_ALONE = {"stet": False}, {"stft": False}
SKINFORMER_ROWS = [
    STFT_ALONE | STET_ALONE,
    STFT_ALONE | {"ksco": False},
    STFT_ALONE | {"gating": False, "comprehensive_attention": False},
    STFT_ALONE | {"comprehensive_attention": False},
    STFT_ALONE,
    STET_ALONE | {"multi_scale_embedding": False},
    STET_ALONE | {"texture_ffn": False},
    STET_ALONE,
    {},
]
MHA_ROWS = [
    {},
    {"encoder_orders": [3]},
    {"encoder_orders": [2], "decoder_orders": [1, 2, 4, 5]},
    {"encoder_orders": [1], "decoder_orders": [1, 3], "global_filter_everywhere": True},
    {"encoder_orders": [1, 2], "decoder_orders": [1], "shared_external_attention": True, "bridge": False},
]


@pytest.mark.parametrize(
    ("kind", "switches"), [(SkinFormer, r) for r in SKINFORMER_ROWS] + [(MHAUNet, r) for r in MHA_ROWS]
)
def test_every_ablation_row_sends_a_gradient_to_every_parameter(kind, switches):
    network = kind(in_channels=1, widths=NARROW, **switches)
    logits = network(torch.rand(2, 1, 64, 96))
    logits.square().mean().backward()
    assert logits.shape == (2, 1, 64, 96)
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


def test_each_skinformer_switch_changes_the_network():
    counts = [sum(p.numel() for p in SkinFormer(**row).parameters()) for row in SKINFORMER_ROWS]
    assert len(set(counts)) == len(counts)


def test_the_default_presets_are_small_nested_and_stored_in_float16(model):
    bundle = Bundle.find(model)
    network = load_network(bundle)
    image = torch.rand(1, 3, 96, 160)
    outputs = network.forward_all(image)
    assert sum(p.numel() for p in network.parameters()) <= 6e6
    assert bundle.weights.stat().st_size <= 12e6
    assert {v.dtype for v in read_checkpoint(bundle.weights).values() if v.is_floating_point()} == {torch.float16}
    assert (outputs["outlines"].diff(dim=1) >= 0).all()
    assert torch.equal(network(image), outputs["outlines"][:, 1:2])
    assert outputs["presence"].shape == (1,)
    assert build_network(bundle.info.network | {"in_channels": 1})(torch.rand(2, 1, 64, 32)).shape == (2, 1, 64, 32)
    with pytest.raises(InputError, match="nearest valid size is 96x224"):
        network(torch.rand(1, 3, 100, 210))


@needs_real_data
@pytest.mark.parametrize(("kind", "arguments", "steps"), [(SkinFormer, {}, 60), (MHAUNet, {"widths": NARROW}, 70)])
def test_the_paper_networks_overfit_real_photos(kind, arguments, steps):
    torch.manual_seed(0)
    pixels = torch.from_numpy(np.stack([r.pixels() for r in reduce_cases(find_cases(ISIC2016)[:4], (32, 32))])) / 255
    network, truth = kind(**arguments), pixels[:, 3:] > 0.5
    optimizer, dice = (
        torch.optim.Adam(network.parameters(), 4e-3, fused=True),
        DiceLoss(sigmoid=True, squared_pred=True),
    )
    for _ in range(steps):
        optimizer.zero_grad()
        dice(logits := network(pixels[:, :3]), truth.float()).backward()
        optimizer.step()
    assert ((logits > 0) & truth).sum() / ((logits > 0) | truth).sum() > 0.85


def test_weights_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match="do not fit"):
        load_weights(SkinFormer(), Bundle.find("skinformer").weights)


def test_a_checkpoint_is_never_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"weight": Touches()}, tmp_path / "model.pt")
    with pytest.raises(InputError, match="could run code"):
        read_checkpoint(tmp_path / "model.pt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("target", ["pathlib.Path", "custom_nets.files.write_bytes", "$print(1)"])
def test_metadata_can_name_only_a_known_network(target):
    with pytest.raises(InputError, match="its code is not run"):
        build_network({"_target_": target})
