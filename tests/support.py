"""What several test files use."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from custom_nets.data.synthetic import synthetic_photo

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "samples"
SAMPLE = SAMPLES / "ISIC_0009950.jpg"
SHARED = ROOT.parent / "shared"
ISIC2016, ISIC2017 = SHARED / "data" / "isic2016", SHARED / "data" / "isic2017"
MODELS = ("skinformer", "mha_unet")
needs_real_data = pytest.mark.skipif(not ISIC2017.is_dir(), reason="needs the ISIC photos beside the checkout")

TINY = {
    "network_def": {
        "_target_": "custom_nets.SkinFormer",
        "widths": [8, 8, 8, 16],
        "texture_width": 8,
        "outline_styles": True,
    },
    "input_size": [32, 48],
    "batch_size": 4,
    "max_epochs": 3,
    "learning_rate": 0.03,
    "device": "cpu",
}


def config(bundle, name):
    return str((ROOT / "bundles" / bundle if bundle in MODELS else Path(bundle)) / "configs" / name)


def run_bundle(run_id, config_file, **overrides):
    """In this process, raising the error that MONAI wrapped."""
    from monai.bundle import run

    try:
        run(run_id, config_file=config_file, **{k: str(v) if isinstance(v, Path) else v for k, v in overrides.items()})
    except RuntimeError as error:
        while error.__cause__ and isinstance(error, RuntimeError):
            error = error.__cause__
        raise error from None


def train(data, out, bundle="skinformer", **settings):
    run_bundle("training", config(bundle, "train.yaml"), dataset_dir=data, output_dir=out, **settings)


def best_score(run):
    from custom_nets.networks.checkpoints import read_checkpoint  # It imports torch.

    return read_checkpoint(run / "training/last.pt")["best"][0]


def torchrun(port):
    """The start of a command that runs two processes."""
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", *options]


def tiny_training_command(folder, data, output, **settings):
    overlay = folder / "tiny.json"
    overlay.write_text(json.dumps(TINY | settings))
    configs = repr([config("skinformer", "train.yaml"), str(overlay)])
    return [
        "-m",
        "monai.bundle",
        "run",
        "training",
        "--config_file",
        configs,
        "--dataset_dir",
        str(data),
        "--output_dir",
        str(output),
    ]


def dermseg(*arguments, ok=True, **options):
    command = [sys.executable, "-m", "custom_nets.cli", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def png(path):
    return np.asarray(Image.open(path).convert("L")) > 0


def overlap(first, second):
    assert first.shape == second.shape
    return (first & second).sum() / (first | second).sum()


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8) * 255 if pixels.dtype == bool else pixels).save(path, **options)
    return path


def drawn(seed, size=(96, 128)):
    return synthetic_photo(np.random.default_rng(seed), size)


def save_pair(photo_path, mask_path, seed):
    photo, mask = drawn(seed)
    save(photo_path, photo), save(mask_path, mask)


def disc(size, centre, radius):
    rows, columns = np.indices(size)
    return np.hypot(rows - centre[0], columns - centre[1]) <= radius
