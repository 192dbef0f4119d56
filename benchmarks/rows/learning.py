"""The time from a folder of photos to a validation Jaccard of 0.76, as whole processes with empty caches."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from subprocess import PIPE, STDOUT

from benchmarks.timing import PEER_ENVIRONMENT, Data
from custom_nets.data.layouts import find_cases
from custom_nets.networks.bundle import Bundle

GOAL = 0.76
EPOCHS = 2
PATIENCE = 4  # A peer is stopped at this many times our time.


def race(data: Data) -> Iterator[list[str]]:
    cases, pairs = find_cases(data.isic2017), data.scratch / "pairs.json"
    splits = {
        split: [{"image": str(case.photo), "label": str(case.mask)} for case in cases if case.split == split]
        for split in ("train", "validation")
    }
    pairs.write_text(json.dumps(splits))
    isolated = [sys.executable, "-m", "uv", "run", "--no-project", "--isolated", "--compile-bytecode"]
    isolated += ["--with", f"nnunetv2,torch=={version('torch').partition('+')[0]}", "python"]
    # Installs and downloads are not part of anyone's time.
    subprocess.run([*isolated, "-c", "import nnunetv2"], check=True, capture_output=True)
    fetch = "from benchmarks.peers.training import resnet_unet; resnet_unet(True)"
    subprocess.run([sys.executable, "-c", fetch], check=True, capture_output=True)

    config = Bundle.find("skinformer").root / "configs/train.yaml"
    training = [sys.executable, "-m", "monai.bundle", "run", "training", "--config_file", config]
    training += ["--dataset_dir", data.isic2017, "--output_dir", data.scratch / "run", "--max_epochs", str(EPOCHS)]
    ours, scores = time_to_goal(training, {"DERMSEG_CACHE": str(data.scratch / "cache")})
    if ours is None:
        raise RuntimeError(f"Our run ended at {scores}, short of {GOAL}.")

    folders = {f"nnUNet_{name}": str(data.scratch / name) for name in ("raw", "preprocessed", "results")}
    peers: dict[str, list[object]] = {
        "A ResNet-34 U-Net in a stock workflow": [
            sys.executable,
            "-m",
            "benchmarks.peers.training",
            pairs,
            str(EPOCHS),
        ],
        "nnU-Net 2D": [*isolated, Path(__file__).parents[1] / "peers" / "nnunet.py", pairs],
    }
    for name, command in peers.items():
        theirs, scores = time_to_goal(command, PEER_ENVIRONMENT | folders, PATIENCE * ours)
        outcome = (
            [f"{theirs:.3g}", f"{theirs / ours:.3g}"]
            if theirs
            else [f"Stopped; it had scored {', '.join(map(str, scores)) or 'nothing yet'}", f"Over {PATIENCE}"]
        )
        yield [f"From photos to validation Jaccard {GOAL}", name, f"{ours:.3g}", *outcome]


def time_to_goal(
    command: Sequence[object], environment: dict[str, str], limit: float = 86400
) -> tuple[float | None, list[float]]:
    """The seconds until the process prints a score that reaches the goal, if it does; and all of its scores."""
    start, scores, lines = time.perf_counter(), list[float](), []
    with subprocess.Popen(
        list(map(str, command)), stdout=PIPE, stderr=STDOUT, env=os.environ | environment, text=True, process_group=0
    ) as process:
        timer = threading.Timer(limit, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            for line in process.stdout or ():
                lines.append(line)
                scores += map(float, re.findall(r"val_jaccard (\d\.\d+)", line))
                if scores and scores[-1] >= GOAL:
                    return time.perf_counter() - start, scores
        finally:
            timer.cancel()
            os.killpg(process.pid, signal.SIGKILL)
    if time.perf_counter() - start < limit and process.returncode > 0:  # A crash must not pass for slowness.
        raise RuntimeError("".join(lines[-30:]))
    return None, scores
