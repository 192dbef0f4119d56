"""The time and peak memory of each command on one photo and on thousands, small and large. Run it alone, on Linux."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from benchmarks.timing import DERMSEG, Data, python
from custom_nets.data.layouts import find_cases
from custom_nets.networks.bundle import Bundle

type Job = tuple[str, int, Sequence[object]]  # A title, how many photos, and Python's arguments.

SEGMENTER = """
import sys, pathlib, custom_nets
segment = custom_nets.Segmenter()
for path in pathlib.Path(sys.argv[1]).iterdir():
    result = segment(path)
    result.mask, result.measurements
"""
# In a process of its own, as a child's peak memory starts at its parent's.
LARGE_PHOTOS = """
import sys, pathlib, benchmarks.timing
source, folder, count, least, most, suffix = sys.argv[1:]
benchmarks.timing.large_photos(pathlib.Path(source), pathlib.Path(folder), int(count), (int(least), int(most)), suffix)
"""
START_TRAINING = """
import sys, monai.bundle
monai.bundle.create_workflow(config_file=sys.argv[1], dataset_dir=sys.argv[2], finetune=True).train_dataset
"""


def linked(files: Sequence[Path], count: int, folder: Path) -> Path:
    folder.mkdir(parents=True)
    for number, file in zip(range(count), itertools.cycle(files)):
        (folder / f"{number}{file.suffix}").symlink_to(file)
    return folder


def segmenting(data: Data) -> Iterator[Job]:
    outputs, small = data.new_folders(), [case.photo for case in find_cases(data.isic2017)]

    def segment(photos: Path, *options: str) -> list[object]:
        return [*DERMSEG, "segment", photos, *options, "-o", next(outputs)]

    yield "`segment`, the first time, which exports", 1, segment(small[0])
    yield "`segment`, an ISIC 2017 photo", 1, segment(small[0])
    some, many = (linked(small, count, data.scratch / str(count)) for count in (2000, 20000))
    yield "`segment --no-report`, ISIC 2017 photos", 2000, segment(some, "--no-report")
    yield "`segment`, ISIC 2017 photos", 2000, segment(some)
    yield "`segment`, ISIC 2017 photos", 20000, segment(many)
    yield "`Segmenter` in a loop, with mask and measurements, ISIC 2017 photos", 2000, ["-c", SEGMENTER, some]
    for suffix in ("jpg", "png", "bmp"):
        python("-c", LARGE_PHOTOS, data.full_size, data.scratch / suffix, 8, 25, 25, suffix)
        photos = linked(list((data.scratch / suffix).iterdir()), 40, data.scratch / f"40-{suffix}")
        yield f"`segment`, 25-megapixel {suffix.upper()}", 40, segment(photos)
    yield "`Segmenter` in a loop, 25-megapixel JPG", 40, ["-c", SEGMENTER, data.scratch / "40-jpg"]


def commands(data: Data) -> Iterator[Job]:
    outputs, full = data.new_folders(), find_cases(data.full_size)
    for kind in ("onnx", "pt2", "zip"):
        yield f"`export` to `.{kind}`", 0, [*DERMSEG, "export", "skinformer", "-o", data.scratch / f"model.{kind}"]
    for title, folder in [("ISIC 2017", data.isic2017), ("full-size photos", data.full_size)]:
        count, masks = len(find_cases(folder)), next(outputs)
        yield f"`data check`, {title}", count, [*DERMSEG, "data", "check", folder]
        python(*DERMSEG, "segment", folder, "-o", masks)
        yield f"`score`, {title}", count, [*DERMSEG, "score", masks, folder, "-o", next(outputs)]
    linked([case.photo for case in full], 20, data.scratch / "own" / "images")
    linked([case.mask for case in full], 20, data.scratch / "own" / "masks")
    calibrate = [*DERMSEG, "calibrate", "skinformer", data.scratch / "own", "-o", next(outputs)]
    yield "`calibrate`, full-size photos", 20, calibrate


def training(data: Data) -> Iterator[Job]:
    """The second start reads the cache alone, so the photos' size does not matter to it."""
    python(*DERMSEG, "data", "synthesize", "--count", 20000, "-o", data.scratch / "drawn")
    start = ["-c", START_TRAINING, Bundle.find("skinformer").root / "configs/train.yaml", data.scratch / "drawn"]
    yield "Starting to train, on small drawn photos", 20000, start
    yield "The same, the second time", 20000, start


GROUPS = {group.__name__: group for group in (segmenting, commands, training)}


@click.command()
@click.argument("full_size", type=Path, help="Labelled photos at full size, such as ISIC 2016's.")
@click.argument("isic2017", type=Path, help="ISIC 2017, at any size.")
@click.option("--only", type=click.Choice(list(GROUPS)), multiple=True)
def main(full_size: Path, isic2017: Path, only: tuple[str, ...]) -> None:
    print("| Whole process | Photos | Seconds | Milliseconds a photo | Peak memory (MB) |\n|---|---|---|---|---|")
    for name in only or GROUPS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["DERMSEG_CACHE"] = f"{scratch}/cache"
            for title, count, arguments in GROUPS[name](Data(full_size.absolute(), isic2017.absolute(), Path(scratch))):
                seconds, megabytes = measure(arguments)
                each = f"{1000 * seconds / count:.3g}" if count > 1 else ""
                print(
                    f"| {title} | {f'{count:,}' if count else ''} | {seconds:.3g} | {each} | {megabytes:.0f} |",
                    flush=True,
                )


def measure(arguments: Sequence[object]) -> tuple[float, float]:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        if status and (message := log.read()):  # `data check` exits with 1 for a leak, and says so on stdout.
            raise RuntimeError(message)
    return seconds, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    main()
