"""Each piece of work beside its peer, in turn on the same cores, as ratios with their spread. Run it alone."""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from monai.bundle import create_workflow
from monai.metrics import DiceMetric, HausdorffDistanceMetric
from PIL import Image

from benchmarks import peers
from custom_nets.data.layouts import find_cases
from custom_nets.evaluation.metrics import Counts, hd95, overlap_scores
from custom_nets.imaging.masks import read_mask
from custom_nets.inference.runtimes import open_model
from custom_nets.networks.blocks.counting import quantise
from custom_nets.networks.bundle import SHIPPED, Bundle
from custom_nets.networks.checkpoints import build_network, stored_weights, to_bytes

type Work = Callable[[], object]
type Row = tuple[str, Work, Work]  # A title, ours, and the peer.

PLAIN_DECODER = {"stft": False, "stet": False, "presence_head": False, "outline_styles": False}


def large_photos(source: Path, folder: Path, count: int = 90) -> Path:
    """Distinct JPEGs of 5 to 12 megapixels."""
    folder.mkdir()
    for number, case in zip(range(count), itertools.cycle(find_cases(source))):
        photo = Image.open(case.photo)
        zoom = (np.interp(number * 37 % count, [0, count - 1], [5e6, 12e6]) / photo.width / photo.height) ** 0.5
        photo.resize((round(photo.width * zoom), round(photo.height * zoom))).save(folder / f"{number}.jpg", quality=92)
    return folder


def segmenting(full_size: Path, scratch: Path) -> Iterator[Row]:
    photos, outputs = large_photos(full_size, scratch / "photos"), (scratch / f"out{n}" for n in itertools.count())

    def python(*arguments: object) -> Work:
        """A whole process. Its last argument is a new output folder."""
        return lambda: subprocess.run(
            [sys.executable, *map(str, arguments), next(outputs)], check=True, capture_output=True
        )

    command = python("-m", "custom_nets.cli", "segment", photos, "--no-report", "-o")
    config = Bundle.find("skinformer").root / "configs/inference.json"
    bundle = python(
        "-m",
        "monai.bundle",
        "run",
        "--config_file",
        config,
        "--dataset_dir",
        photos,
        "--report",
        "false",
        "--output_dir",
    )
    stock, script = (python("-m", "benchmarks.peers", peer, photos) for peer in ("stock", "script"))
    open_model("skinformer")  # The one export is not part of a run.
    yield "90 JPEGs by the command; MONAI's stock chain", command, stock
    yield "90 JPEGs by the bundle; MONAI's stock chain", bundle, stock
    yield "90 JPEGs by the command; a careful script", command, script
    yield "90 JPEGs with the report; without it", python("-m", "custom_nets.cli", "segment", photos, "-o"), command
    one = python("-m", "custom_nets.cli", "segment", photos / "1.jpg", "--no-report", "-o")
    yield "One photo from a cold process; import monai", one, python("-c", "import monai")


def blocks(_: Path, scratch: Path) -> Iterator[Row]:
    shipped = Bundle.find("skinformer")
    description = shipped.info.network | PLAIN_DECODER
    weights = to_bytes(stored_weights(build_network(description), half=True))
    plain = shipped.derive(scratch / "plain", type(shipped.info)(description, shipped.info.input_size), weights, "")
    image = np.random.default_rng(0).random((1, 3, *shipped.info.input_size), np.float32)

    def passes(model: Path | str, runtime: str) -> Work:
        run = open_model(model, runtime).run
        return lambda: [run(image) for _ in range(50)]

    for name, runtime in itertools.product(SHIPPED, ("onnx", "torch")):
        yield (
            f"50 passes of {name} on {runtime}; its encoder with a plain decoder",
            passes(name, runtime),
            passes(plain.root, runtime),
        )


def training(full_size: Path, scratch: Path) -> Iterator[Row]:
    from monai import transforms as t
    from monai.data import CacheDataset, DataLoader
    from monai.engines import SupervisedTrainer
    from monai.losses import DiceCELoss

    device, keys = "cuda" if torch.cuda.is_available() else "cpu", ("image", "label")
    data = [{"image": str(case.photo), "label": str(case.mask)} for case in find_cases(full_size)[:64]]
    settings: dict[str, Any] = {
        "cases": {"train": data, "validation": [], "test": []},
        "train::handlers": [],
        "checkpoints": None,
    }
    settings["train::trainer::train_handlers"] = "$[@train::dataloader, @average]"
    config = str(Bundle.find("skinformer").root / "configs/train.yaml")
    ours = create_workflow(config_file=config, finetune=True, max_epochs=2, **settings).trainer

    loading = [t.LoadImaged(keys, ensure_channel_first=True), t.ScaleIntensityd(keys), t.Resized(keys, (192, 192))]
    altering = [
        t.RandFlipd(keys, 0.5),
        t.RandAffined(keys, prob=0.8, rotate_range=3.14, scale_range=0.3),
        t.RandAdjustContrastd("image"),
    ]
    loader = DataLoader(
        CacheDataset(data, t.Compose([*loading, *altering]), progress=False), batch_size=16, shuffle=True
    )
    network = peers.resnet_unet().to(device)
    optimizer = torch.optim.AdamW(network.parameters())
    stock = SupervisedTrainer(device, 2, loader, network, optimizer, DiceCELoss(sigmoid=True), amp=device == "cuda")

    def again(trainer: SupervisedTrainer) -> Work:
        def run() -> float:
            trainer.state.epoch = trainer.state.iteration = 0
            trainer.run()
            return next(trainer.network.parameters()).sum().item()  # Waits for a GPU.

        return run

    yield f"128 training images on the {device}; a ResNet-34 U-Net in a stock workflow", again(ours), again(stock)


def operators(full_size: Path, _: Path) -> Iterator[Row]:
    maps = torch.rand(16, 128, 128, requires_grad=True)

    def dense() -> None:
        values = maps.flatten(1)[:, None]
        low, span = values.amin(2, True), values.amax(2, True) - values.amin(2, True)
        distance = (values - low - span * (torch.arange(64)[:, None] + 0.5) / 64).abs()
        kurtosis = ((values - values.mean(2, True)) / values.std(2, keepdim=True)).pow(4).mean(2, True) - 3
        (kurtosis.abs() / torch.exp(1 - distance) * (distance <= span / 128)).mean(2).sum().backward()

    yield (
        "KSCO, forward and backward; the dense formula",
        lambda: quantise(maps, 64).pooled(1, 1).sum().backward(),
        dense,
    )

    truths = sorted((read_mask(case.mask) for case in find_cases(full_size)), key=np.size)[-10:]
    pairs = [(np.roll(truth, (25, 40), (0, 1)), truth) for truth in truths]
    metrics = DiceMetric(), HausdorffDistanceMetric(include_background=True, percentile=95)
    yield (
        "Scoring 10 full-size masks with HD95; MONAI's metrics",
        lambda: [(overlap_scores(Counts.of(*pair)), hd95(*pair)) for pair in pairs],
        lambda: [
            metric(*(torch.from_numpy(mask)[None, None] for mask in pair)) for pair in pairs for metric in metrics
        ],
    )


GROUPS = {group.__name__: group for group in (segmenting, blocks, operators, training)}


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(
    full_size: Annotated[Path, typer.Argument(help="Labelled photos at full size, such as ISIC 2016's.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Some of: {', '.join(GROUPS)}.")] = None,
    repeats: int = 3,
) -> None:
    print("| Work; peer | Ours (s) | Peer (s) | Times as fast: median (least to most) |\n|---|---|---|---|")
    for name in only or GROUPS:
        with tempfile.TemporaryDirectory() as scratch:
            for title, ours, peer in GROUPS[name](full_size, Path(scratch)):
                if name != "segmenting":  # A whole process has nothing to warm but the file cache, which is warm.
                    ours(), peer()
                times = [(seconds(ours), seconds(peer)) for _ in range(repeats)]
                ratios = [theirs / mine for mine, theirs in times]
                spread = f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
                medians = " | ".join(f"{statistics.median(column):.3g}" for column in zip(*times, strict=True))
                print(
                    f"| {title} | {medians} | {spread} |",
                    flush=True,
                )


if __name__ == "__main__":
    typer.run(main)
