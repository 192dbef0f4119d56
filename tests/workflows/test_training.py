import json
import resource
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from custom_nets import InputError, Segmenter
from custom_nets.data.cache import reduce_cases
from custom_nets.data.layouts import find_cases
from custom_nets.data.synthetic import synthesize
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import build_network, load_weights, read_checkpoint
from tests.support import (
    ISIC2017,
    SAMPLE,
    TINY,
    best_score,
    config,
    dermseg,
    needs_real_data,
    overlap,
    png,
    rows,
    run_bundle,
    tiny_training_command,
    torchrun,
    train,
)


def assert_same_weights(first, second):
    torch.testing.assert_close(
        *(read_checkpoint(run / "training/last.pt")["network"] for run in (first, second)), rtol=0, atol=0
    )
    assert Bundle(first).digest == Bundle(second).digest


def test_a_run_is_a_calibrated_bundle_that_works_when_moved(tiny_run, toy, tmp_path):
    moved = shutil.copytree(tiny_run, tmp_path / "moved")
    assert Bundle(moved).info.calibration.quality
    assert not any(
        str(tiny_run) in path.read_text() or str(toy) in path.read_text() for path in moved.glob("configs/*")
    )
    assert {"train_loss", "val_jaccard"} <= set(EventAccumulator(str(moved / "training")).Reload().Tags()["scalars"])

    run_bundle("evaluation", config(moved, "evaluate.yaml"), dataset_dir=toy, output_dir=tmp_path / "own")
    cases = rows(tmp_path / "own/cases.csv")
    assert sorted(row["image"] for row in cases) == sorted(json.loads((moved / "split.json").read_text())["validation"])
    summary = json.loads((tmp_path / "own/summary.json").read_text())
    assert summary["metrics"]["jaccard"]["mean"] > 0.7
    assert summary["trained_on"] == []


def test_evaluation_gives_the_numbers_of_the_score_command_and_of_monai(tiny_run, toy, tmp_path):
    run_bundle(
        "evaluation", config(tiny_run, "evaluate.yaml"), dataset_dir=toy, output_dir=tmp_path / "bundle", split="all"
    )
    run_bundle("inference", config(tiny_run, "inference.json"), dataset_dir=toy, output_dir=tmp_path / "masks")
    dermseg("score", tmp_path / "masks", toy, "-o", tmp_path / "command")
    ours, theirs = (json.loads((tmp_path / way / "summary.json").read_text()) for way in ("bundle", "command"))
    for name in ("dice", "hd95"):
        assert ours["metrics"].pop(f"monai_{name}") == pytest.approx(ours["metrics"][name], rel=1e-5)
    assert ours["metrics"] == {name: pytest.approx(score, abs=1e-9) for name, score in theirs["metrics"].items()}
    assert len(ours["trained_on"]) == len(theirs["trained_on"]) == 14


def test_a_killed_run_and_a_full_disk_end_with_the_weights_of_an_unbroken_run(toy, tmp_path):
    def command(name):
        return [sys.executable, *tiny_training_command(tmp_path, toy, tmp_path / name, max_epochs=10)]

    last = tmp_path / "broken/training/last.pt"
    with subprocess.Popen(command("broken")) as run:
        while not last.exists() and run.poll() is None:
            time.sleep(0.002)
        while not any(last.parent.glob(".*partial*")) and run.poll() is None:  # In the middle of a later save.
            pass
        run.kill()
    saved = last.read_bytes()
    assert read_checkpoint(last)["epoch"] < 10

    with pytest.raises(InputError, match="differs in: max_epochs"):
        train(toy, tmp_path / "broken", **TINY)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) // 2,) * 2)

    full = subprocess.run(command("broken"), preexec_fn=fill_disk, capture_output=True, text=True)
    assert full.returncode
    assert full.stderr.splitlines()[-1].startswith(f"Error: Could not write {last}")
    assert last.read_bytes() == saved

    assert "Resuming" in subprocess.run(command("broken"), capture_output=True, text=True, check=True).stdout
    train(toy, tmp_path / "whole", **TINY | {"max_epochs": 10})
    assert_same_weights(tmp_path / "broken", tmp_path / "whole")
    assert not any(last.parent.glob(".*partial*"))


def test_two_processes_train_one_model_and_count_each_photo_once(toy, tmp_path):
    dump = f"$torch.save(list(@network.parameters()), {str(tmp_path)!r} + '/weights%d' % workflows.rank())"
    arguments = tiny_training_command(
        tmp_path, toy, tmp_path / "run", validation_fraction=0.2, max_epochs=12, precision="float32", finalize=[dump]
    )
    said = subprocess.run([*torchrun(29617), *arguments], check=True, capture_output=True, text=True).stdout
    torch.testing.assert_close(*(torch.load(tmp_path / f"weights{rank}") for rank in (0, 1)), rtol=0, atol=0)
    assert said.count("Epoch 12/12") == said.count("Finished") == 1

    held_out = json.loads((tmp_path / "run/split.json").read_text())["validation"]
    assert len(held_out) == 5
    # The checkpoint, not the bundle: calibration shifts the bundle's outline.
    network = load_weights(build_network(TINY["network_def"]), tmp_path / "run/training/best.pt").eval()
    reduced = reduce_cases([case for case in find_cases(toy) if case.name in held_out], (32, 48))
    pixels = torch.from_numpy(np.stack([each.pixels() for each in reduced])) / 255
    scores = [overlap(*pair).item() for pair in zip(network(pixels[:, :3]) > 0, pixels[:, 3:] > 0.5, strict=True)]
    assert best_score(tmp_path / "run") == pytest.approx(np.mean(scores), abs=0.002)

    for run_id, name, table in [
        ("evaluation", "evaluate.yaml", "cases.csv"),
        ("inference", "inference.json", "results.csv"),
    ]:
        folders = ["--dataset_dir", toy, "--output_dir", tmp_path / run_id, "--device", "cpu"]
        folders += ["--runtime", "torch"] * (run_id == "inference")  # Spares each process an export.
        subprocess.run(
            [
                *torchrun(29617),
                "-m",
                "monai.bundle",
                "run",
                run_id,
                "--config_file",
                config(tmp_path / "run", name),
                *folders,
            ],
            check=True,
        )
        assert len(rows(tmp_path / run_id / table)) == (5 if run_id == "evaluation" else 24)


def test_overrides_arrive_as_meant_and_a_duplicate_is_left_out(toy, tmp_path):
    data = shutil.copytree(toy, tmp_path / "2024_01" / "train").parent
    for kind, suffix in [("images", "jpg"), ("masks", "png")]:
        (data / "val" / kind).mkdir(parents=True)
        (toy / kind / f"synthetic_0003.{suffix}").copy(data / "val" / kind / f"copy.{suffix}")
    command = [*tiny_training_command(tmp_path, "2024_01", "@run", max_epochs=1), "--network_def::stet", "false"]
    (tmp_path / "@run").mkdir()
    done = subprocess.run(
        [sys.executable, *command, "--learning_rate", "1e-4"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "synthetic_0003 duplicates the validation photo copy" in done.stdout, done.stderr
    info = Bundle(tmp_path / "@run").info
    assert (info.network["stet"], len(info.training_photos)) == (False, 23)

    misspelt = subprocess.run(
        [sys.executable, *command, "--max_epoch", "6"], cwd=tmp_path, capture_output=True, text=True
    )
    assert misspelt.returncode
    assert "Traceback" not in misspelt.stderr
    assert (
        misspelt.stderr.splitlines()[-1] == "Error: This config has no setting `max_epoch`. Did you mean `max_epochs`?"
    )


def test_mistakes_stop_the_run(toy, tiny_run, tmp_path):
    with pytest.raises(InputError, match="No photos"):
        train(tmp_path, tmp_path / "a", **TINY)
    with pytest.raises(InputError, match="no setting `train::max_epochs`"):
        train(toy, tmp_path / "a", **{"train::max_epochs": 1})
    with pytest.raises(InputError, match="finished run"):
        train(toy, tiny_run, **TINY)
    with pytest.raises(InputError, match="other files"):
        train(toy, toy, **TINY)
    with pytest.raises(InputError, match="do not fit"):
        train(toy, tmp_path / "b", finetune=True, **TINY)
    with pytest.raises(InputError, match="loss turned nan"):
        train(toy, tmp_path / "c", **TINY | {"learning_rate": 1e30})
    assert not (tmp_path / "c/models").exists()


def test_a_users_run_fits_the_presence_head_and_that_changes_no_other_weight(tmp_path):
    synthesize(tmp_path / "data", 54, size=(96, 128))
    settings = TINY | {
        "network_def": TINY["network_def"] | {"presence_head": True},
        "max_epochs": 4,
        "validation_fraction": 0.2,
    }
    train(tmp_path / "data", tmp_path / "with", **settings)
    train(tmp_path / "data", tmp_path / "without", **settings | {"calibrator::fit_presence": False})
    fitted, plain = (read_checkpoint(Bundle(tmp_path / name).weights) for name in ("with", "without"))
    assert {key.split(".")[0] for key in fitted if not torch.equal(fitted[key], plain[key])} == {"presence"}
    segment = Segmenter(tmp_path / "with", runtime="torch")
    assert segment(tmp_path / "data/images/synthetic_0000.jpg").lesion
    assert not segment(np.full((96, 128, 3), (215, 172, 152), np.uint8)).lesion


def test_fine_tuning_starts_from_the_shipped_weights_and_remembers_their_photos(toy, tmp_path):
    train(toy, tmp_path, "mha_unet", finetune=True, max_epochs=1)
    shipped = Bundle.find("mha_unet").info
    assert set(shipped.training_photos) < set(Bundle(tmp_path).info.training_photos)
    before, after = (Segmenter(model, runtime="torch")(SAMPLE) for model in ("mha_unet", tmp_path))
    assert overlap(before.mask, after.mask) > 0.8
    assert after.eica is not None


def test_the_paper_recipes_train(model, toy, tmp_path):
    small = {"network_def::widths": [8, 8, 16, 16, 16], "input_size": [32, 32], "max_epochs": 1}
    orders = {f"network_def::{half}_orders": [1, 3] for half in ("encoder", "decoder")} if model == "mha_unet" else {}
    run_bundle(
        "training",
        [config(model, "train.yaml"), config(model, "paper.yaml")],
        dataset_dir=toy,
        output_dir=tmp_path,
        **small,
        **orders,
    )
    result = Segmenter(tmp_path, runtime="torch")(SAMPLE)
    assert result.outputs["outlines"].shape == (1, 32, 32)
    assert result.info.scaling == ("stretch" if model == "mha_unet" else "unit")


@needs_real_data
def test_six_epochs_on_250_real_photos_reach_a_jaccard_of_0_6(model, tmp_path):
    cases = find_cases(ISIC2017)
    for case in [case for case in cases if case.split == "train"][::8]:
        for kind, path in [("images", case.photo), ("masks", case.mask)]:
            (tmp_path / "data" / kind).mkdir(parents=True, exist_ok=True)
            path.copy_into(tmp_path / "data" / kind)
    train(tmp_path / "data", tmp_path / "run", model, max_epochs=6, **{"calibrator::fit_presence": False})
    run_bundle(
        "inference",
        config(tmp_path / "run", "inference.json"),
        dataset_dir=ISIC2017 / "ISIC-2017_Validation_Data",
        output_dir=tmp_path / "out",
        runtime="torch",
    )
    scores = [
        overlap(png(tmp_path / "out/masks" / case.mask.name), png(case.mask))
        for case in cases
        if case.split == "validation"
    ]
    assert np.mean(scores) > 0.6
