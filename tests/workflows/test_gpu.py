import copy
import subprocess

import pytest
import torch
from ignite.engine import Events
from monai.bundle import create_workflow

from custom_nets import Segmenter
from custom_nets.data.synthetic import synthesize
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import build_network
from custom_nets.workflows import for_training, starting_network
from tests.support import (
    SAMPLE,
    TINY,
    best_score,
    config,
    dermseg,
    overlap,
    png,
    run_bundle,
    tiny_training_command,
    torchrun,
    train,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize(("precision", "cuda_graph"), [("auto", False), ("auto", True), ("float16", True)])
def test_a_gpu_reaches_the_score_of_the_cpu(precision, cuda_graph, tiny_run, toy, tmp_path):
    settings = {"max_epochs": 25, "validation_fraction": 0.42, "device": "cuda", "precision": precision}
    train(toy, tmp_path, cuda_graph=cuda_graph, **TINY | settings)
    assert best_score(tmp_path) == pytest.approx(best_score(tiny_run), abs=0.05)


def test_a_replay_gives_the_gradients_and_statistics_of_a_plain_pass(model):
    torch.manual_seed(0)
    plain = starting_network(build_network(Bundle.find(model).info.network), "cuda", model)
    recorded, shape = copy.deepcopy(plain), (4, 3, 96, 128)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        modules = [
            for_training(plain, shape, torch.float32, cuda_graph=False),
            for_training(recorded, shape, torch.float32, cuda_graph=True),
        ]
        for _ in range(3):
            image = torch.rand(shape, device="cuda").contiguous(memory_format=torch.channels_last)
            for module in modules:
                module.zero_grad()
                module(image)["outlines"].square().mean().backward()
            expected, actual = (
                torch.cat([p.grad.flatten() for p in module.parameters() if p.requires_grad]) for module in modules
            )
            assert (actual - expected).norm() < 1e-2 * expected.norm()
    torch.testing.assert_close(recorded.state_dict(), plain.state_dict(), rtol=1e-3, atol=1e-3)


def test_no_step_waits_for_the_host(model, toy, tmp_path):
    settings = {"dataset_dir": str(toy), "output_dir": str(tmp_path), "finetune": True, "batch_size": 4}
    trainer = create_workflow(
        config_file=config(model, "train.yaml"), max_epochs=2, cuda_graph=True, **settings
    ).trainer
    trainer.add_event_handler(Events.ITERATION_STARTED, lambda: torch.cuda.set_sync_debug_mode("error"))
    trainer.add_event_handler(Events.ITERATION_COMPLETED, lambda: torch.cuda.set_sync_debug_mode("default"))
    try:
        trainer.run()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.state.iteration == 10


def test_a_run_on_a_gpu_is_calibrated_and_serves_on_a_cpu(model, tmp_path):
    synthesize(tmp_path / "data", 54, size=(96, 128))
    train(tmp_path / "data", tmp_path / "run", model, finetune=True, max_epochs=8, validation_fraction=0.2)
    assert Bundle(tmp_path / "run").info.calibration.presence != Bundle.find(model).info.calibration.presence
    result = Segmenter(tmp_path / "run", runtime="torch")(tmp_path / "data/images/synthetic_0000.jpg")
    assert overlap(result.mask, png(tmp_path / "data/masks/synthetic_0000.png")) > 0.8


def test_two_processes_keep_one_set_of_weights(toy, tmp_path):
    """With a single GPU both use it, over gloo: NCCL needs one each."""
    dump = f"$torch.save(list(@network.cpu().parameters()), {str(tmp_path)!r} + '/weights%d' % workflows.rank())"
    settings = {"max_epochs": 25, "validation_fraction": 0.2, "finalize": [dump], "device": "$workflows.best_device()"}
    if torch.cuda.device_count() == 1:
        start = ["$workflows.check_settings()", "$torch.distributed.init_process_group('gloo')"]
        settings |= {"device": "cuda:0", "initialize": start}
    arguments = tiny_training_command(tmp_path, toy, tmp_path / "run", cuda_graph=True, **settings)
    subprocess.run([*torchrun(29618), *arguments], check=True)
    torch.testing.assert_close(*(torch.load(tmp_path / f"weights{rank}") for rank in (0, 1)), rtol=0, atol=0)
    assert best_score(tmp_path / "run") > 0.6


def test_every_interface_gives_the_mask_of_the_cpu(model, tmp_path):
    expected = Segmenter(model, runtime="torch")(SAMPLE).mask
    dermseg("export", model, "-o", tmp_path / "model.pt2")
    dermseg("segment", SAMPLE, "--model", model, "--device", "cuda", "-o", tmp_path / "command")
    run_bundle("inference", config(model, "inference.json"), dataset_dir=SAMPLE, output_dir=tmp_path / "bundle")
    masks = [png(tmp_path / way / "masks" / f"{SAMPLE.stem}_segmentation.png") for way in ("command", "bundle")]
    masks += [Segmenter(source, device="cuda")(SAMPLE).mask for source in (model, tmp_path / "model.pt2")]
    assert min(overlap(mask, expected) for mask in masks) > 0.99
