"""The time and peak memory of each command on one photo and on thousands, small and large. Run it alone, on Linux."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
from playwright.sync_api import sync_playwright

from benchmarks.timing import DERMSEG, Data, python, seconds
from custom_nets.data.layouts import find_cases
from custom_nets.networks.bundle import Bundle


@dataclass(frozen=True)
class Figure:
    work: str
    photos: int
    seconds: float
    megabytes: float | None = None

    def __str__(self) -> str:
        each = f"{1000 * self.seconds / self.photos:.3g}" if self.photos > 1 and self.megabytes else ""
        memory = f"{self.megabytes:,.0f}" if self.megabytes else ""
        return f"| {self.work} | {f'{self.photos:,}' if self.photos else ''} | {self.seconds:.3g} | {each} | {memory} |"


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
config, data, output = sys.argv[1:]
up_to_the_first_step = ["$@run_folder.open(@train::dataset, @validate::dataset)", "$@train::trainer"]
monai.bundle.run("training", config_file=config, dataset_dir=data, output_dir=output, training=up_to_the_first_step)
"""


def linked(files: Sequence[Path], count: int, folder: Path) -> Path:
    folder.mkdir(parents=True)
    for number, file in zip(range(count), itertools.cycle(files)):
        (folder / f"{number}{file.suffix}").symlink_to(file)
    return folder


def process(work: str, photos: int, *arguments: object) -> Figure:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        taken = time.perf_counter() - start
        log.seek(0)
        if status and (message := log.read()):  # `data check` exits with 1 for a leak, and says so on stdout.
            raise RuntimeError(message)
    return Figure(work, photos, taken, usage.ru_maxrss * 1024 / 1e6)


def opening(report: Path) -> float:
    """From asking Chromium for the page until its first cards are drawn."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        return seconds(lambda: (page.goto(report.as_uri()), page.wait_for_selector(".card"), page.screenshot()))


def segmenting(data: Data) -> Iterator[Figure]:
    outputs, small = data.new_folders(), [case.photo for case in find_cases(data.isic2017)]

    def segment(title: str, count: int, photos: Path, *options: str) -> Figure:
        return process(title, count, *DERMSEG, "segment", photos, *options, "-o", next(outputs))

    yield segment("`segment` for the first time, which exports", 1, small[0])
    yield segment("`segment`, small JPEG", 1, small[0])
    some, many = (linked(small, count, data.scratch / str(count)) for count in (2000, 20000))
    yield segment("`segment --no-report`, small JPEG", 2000, some, "--no-report")
    yield segment("`segment`, small JPEG", 2000, some)
    yield process("`segment`, small JPEG", 20000, *DERMSEG, "segment", many, "-o", data.scratch / "many")
    yield Figure("Opening that report in Chromium", 20000, opening(data.scratch / "many" / "report.html"))
    yield process("`Segmenter` in a loop, small JPEG", 2000, "-c", SEGMENTER, some)
    for kind in ("jpeg", "png", "bmp"):
        python("-c", LARGE_PHOTOS, data.full_size, data.scratch / kind, 8, 25, 25, kind)
        photos = linked(list((data.scratch / kind).iterdir()), 40, data.scratch / f"40-{kind}")
        yield segment(f"`segment`, 25-megapixel {kind.upper()}", 40, photos)
    yield process("`Segmenter` in a loop, 25-megapixel JPEG", 40, "-c", SEGMENTER, data.scratch / "40-jpeg")


def commands(data: Data) -> Iterator[Figure]:
    outputs, full, own = data.new_folders(), find_cases(data.full_size), data.scratch / "own"
    for kind in ("onnx", "pt2", "zip"):
        yield process(f"`export` to `.{kind}`", 0, *DERMSEG, "export", "skinformer", "-o", data.scratch / f"a.{kind}")
    for size, folder in [("small", data.isic2017), ("full-size", data.full_size)]:
        count, masks = len(find_cases(folder)), next(outputs)
        yield process(f"`data check`, {size}", count, *DERMSEG, "data", "check", folder)
        python(*DERMSEG, "segment", folder, "-o", masks)
        yield process(f"`score`, {size}", count, *DERMSEG, "score", masks, folder, "-o", next(outputs))
    linked([case.photo for case in full], 20, own / "images")
    linked([case.mask for case in full], 20, own / "masks")
    yield process("`calibrate`, full-size", 20, *DERMSEG, "calibrate", "skinformer", own, "-o", next(outputs))


def training(data: Data) -> Iterator[Figure]:
    """The second start reads the cache alone, so the photos' size does not matter to it."""
    python(*DERMSEG, "data", "synthesize", "--count", 20000, "-o", data.scratch / "drawn")
    start = ["-c", START_TRAINING, Bundle.find("skinformer").root / "configs/train.yaml", data.scratch / "drawn"]
    yield process("Starting to train, on small drawn photos", 20000, *start, data.scratch / "run")
    yield process("The same, the second time", 20000, *start, data.scratch / "run")


GROUPS = {group.__name__: group for group in (segmenting, commands, training)}


@click.command()
@click.argument("full_size", type=Path, help="Labelled photos at full size, such as ISIC 2016's.")
@click.argument("isic2017", type=Path, help="ISIC 2017, at any size.")
@click.option("--only", type=click.Choice(list(GROUPS)), multiple=True)
def main(full_size: Path, isic2017: Path, only: tuple[str, ...]) -> None:
    print("| Work | Photos | Seconds | Milliseconds a photo | Peak memory (MB) |\n|---|---|---|---|---|")
    for name in only or GROUPS:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["DERMSEG_CACHE"] = f"{scratch}/cache"
            for figure in GROUPS[name](Data(full_size.absolute(), isic2017.absolute(), Path(scratch))):
                print(figure, flush=True)


if __name__ == "__main__":
    main()
