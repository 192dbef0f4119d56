"""What the benchmarks share: a row, a timed process, and large photos. Nothing here imports torch."""

import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from custom_nets.data.layouts import find_cases

type Work = Callable[[], object]

DERMSEG = ("-m", "custom_nets.cli")
# glibc's defaults cost a peer up to 40% of its time, in page faults on large arrays. Our processes get no such help.
PEER_ENVIRONMENT = {"MALLOC_TRIM_THRESHOLD_": str(2**31 - 1), "MALLOC_MMAP_MAX_": "0", "MALLOC_ARENA_MAX": "1"}


@dataclass(frozen=True)
class Data:
    full_size: Path  # Labelled photos at full size, such as ISIC 2016's.
    isic2017: Path
    scratch: Path

    def new_folders(self) -> Iterator[Path]:
        return (self.scratch / f"out{number}" for number in itertools.count())


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: Work
    theirs: Work
    warm_up: bool = True


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def python(*arguments: object, **environment: str) -> None:
    subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | environment, check=True, capture_output=True
    )


def large_photos(
    source: Path, folder: Path, count: int = 90, megapixels: tuple[int, int] = (5, 12), suffix: str = "jpg"
) -> Path:
    """Distinct photos, with sizes spread over this range."""
    folder.mkdir(parents=True)
    for number, case in zip(range(count), itertools.cycle(find_cases(source))):
        photo = Image.open(case.photo)
        zoom = (np.interp(number * 37 % count, [0, count - 1], megapixels) * 1e6 / photo.width / photo.height) ** 0.5
        resized = photo.resize((round(photo.width * zoom), round(photo.height * zoom)))
        resized.save(folder / f"{number}.{suffix}", quality=92, compress_level=1)
    return folder
