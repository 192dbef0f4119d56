import json

import onnxruntime
import pytest
import torch
import yaml
from monai import bundle

from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import load_network
from tests.support import MODELS, ROOT, config

IMAGE = torch.rand(1, 3, 192, 192, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize(
    ("kind", "name"), [("train", "train.yaml"), ("infer", "inference.json"), ("infer", "evaluate.yaml")]
)
def test_monai_finds_every_property(model, kind, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    workflow = bundle.create_workflow(config_file=config(model, name), workflow_type=kind)
    assert workflow.check_properties() == []
    assert workflow.bundle_root == str(ROOT / "bundles" / model)


def test_monai_verifies_loads_and_exports_the_network(model, tmp_path):
    files = {"config_file": config(model, "inference.json"), "meta_file": config(model, "metadata.json")}
    bundle.verify_net_in_out("network_def", **files)
    files["ckpt_file"] = str(Bundle.find(model).weights)
    bundle.ckpt_export("network_def", str(tmp_path / "model.ts"), use_trace=True, **files)
    bundle.onnx_export("network_def", str(tmp_path / "model.onnx"), use_trace=True, **files)
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    with torch.no_grad():
        expected = load_network(Bundle.find(model))(IMAGE)
        loaded = bundle.load(model, bundle_dir=ROOT / "bundles", workflow_type="inference").eval()
        torch.testing.assert_close(loaded(IMAGE), expected, atol=1e-4, rtol=0)  # Ours has its batch norms folded.
        torch.testing.assert_close(
            torch.jit.load(tmp_path / "model.ts")(IMAGE.repeat(2, 1, 1, 1))[1:], expected, atol=0.02, rtol=0
        )
    (logits,) = session.run(None, {session.get_inputs()[0].name: IMAGE.numpy()})
    torch.testing.assert_close(torch.from_numpy(logits), expected, atol=0.02, rtol=0)


def test_every_config_describes_the_shipped_network(model):
    trained = yaml.safe_load((ROOT / config(model, "train.yaml")).read_text())["network_def"]
    del trained["pretrained"]
    assert (
        trained
        == json.loads((ROOT / config(model, "inference.json")).read_text())["network_def"]
        == Bundle.find(model).info.network
    )


@pytest.mark.parametrize(
    ("name", "differing"),
    [
        ("train.yaml", {"network_def", "loss", "output_dir"}),
        ("inference.json", {"network_def"}),
        ("evaluate.yaml", set()),
    ],
)
def test_the_bundles_differ_only_where_the_methods_do(name, differing):
    first, second = (bundle.ConfigParser.load_config_file(config(model, name)) for model in MODELS)
    assert {key for key in first | second if first[key] != second[key]} == differing
