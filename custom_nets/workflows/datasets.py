"""Labelled photos for training: split, reduced once, and served in batches."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from ignite.engine import Engine, Events
from torch import Tensor
from torch.utils.data import Dataset

from custom_nets.data.cache import reduce_cases
from custom_nets.data.layouts import Case, find_cases
from custom_nets.data.leaks import without_leaks
from custom_nets.data.splits import SPLITS, apply_split_file, assign_splits
from custom_nets.errors import InputError
from custom_nets.files import PathLike
from custom_nets.imaging.pictures import stem
from custom_nets.workflows.hardware import rank, world_size

logger = logging.getLogger(__name__)

type DataList = Sequence[Case | Mapping[str, str]]


def split_cases(
    dataset_dir: PathLike | None, seed: int, validation_fraction: float, split_file: PathLike | None = None
) -> dict[str, list[Case]]:
    """The cases of each split. Without a folder there are none, and the data sets must be given their `data`."""
    cases = []
    if dataset_dir is not None:
        cases = find_cases(Path(dataset_dir))
        cases = apply_split_file(cases, Path(split_file)) if split_file else cases
        cases = assign_splits(cases, seed, validation_fraction)
    return {split: [case for case in cases if case.split == split] for split in SPLITS}


def as_cases(data: DataList, split: str) -> list[Case]:
    """Also takes MONAI's usual data list, of `image` and `label` paths."""
    return [
        item
        if isinstance(item, Case)
        else Case(stem(Path(item["image"])), Path(item["image"]), Path(item["label"]), split)
        for item in data
    ]


class LabelledPhotos(Dataset[dict[str, Tensor]]):
    """Photos and masks at the network's size. They stay in the cache on disk, so any number fits in memory.

    Args:
        data: the cases.
        size: the network's height and width.
        held_out: lists of cases to keep apart from. A case here that duplicates one of them is left out.
    """

    def __init__(self, data: DataList, size: Sequence[int], held_out: Sequence[DataList] = ()) -> None:
        split = "train" if held_out else "validation"
        self.size = (size[0], size[1])
        self.held_out = reduce_cases([case for cases in held_out for case in as_cases(cases, "validation")], self.size)
        self.reduced = without_leaks(reduce_cases(as_cases(data, split), self.size), self.held_out)
        logger.info("%d %s photos.", len(self), split)

    @property
    def cases(self) -> list[Case]:
        return [reduced.case for reduced in self.reduced]

    def __len__(self) -> int:
        return len(self.reduced)

    def pixels(self, indices: Iterable[int]) -> Tensor:
        """(N, 4, height, width) uint8: red, green, blue and the share of lesion."""
        return torch.from_numpy(np.array([self.reduced[index].pixels() for index in indices], np.uint8))

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        pixels = self.pixels([index])[0] / 255
        return {"image": pixels[:3], "label": pixels[3:]}


class Batches:
    """Serves this process's share of a data set, with no workers. A GPU with room for it keeps all of it.

    With a `seed` it shuffles and drops the remainder. It is then also a handler: all that is random in an epoch
    follows from the seed and the epoch's number, so that a resumed run repeats an unbroken one.
    """

    def __init__(
        self, dataset: LabelledPhotos, batch_size: int, device: torch.device | str, seed: int | None = None
    ) -> None:
        self.dataset, self.device, self.seed = dataset, torch.device(device), seed
        if 0 < len(dataset) < world_size():
            raise InputError(f"{world_size()} processes cannot share {len(dataset)} photos. Start fewer.")
        self.share = (
            len(dataset) // world_size() if seed is not None else len(range(rank(), len(dataset), world_size()))
        )
        self.batch_size = max(min(batch_size, self.share), 1)
        self.epoch = 0
        needed = 4 * len(dataset) * dataset.size[0] * dataset.size[1]
        fits = self.device.type == "cuda" and needed < torch.cuda.mem_get_info(self.device)[0] / 3
        self.kept = dataset.pixels(range(len(dataset))).to(self.device) if fits else None

    def __len__(self) -> int:
        return self.share // self.batch_size if self.seed is not None else -(-self.share // self.batch_size)

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        order = np.arange(len(self.dataset))
        if self.seed is not None:
            np.random.default_rng([self.seed, self.epoch]).shuffle(order)
        indices = torch.from_numpy(order[rank() :: world_size()].copy())
        for batch in (indices if self.kept is None else indices.to(self.device)).split(self.batch_size)[: len(self)]:
            stored = self.dataset.pixels(batch.tolist()) if self.kept is None else self.kept[batch]
            pixels = stored.to(self.device, non_blocking=True) / 255
            yield {"image": pixels[:, :3], "label": pixels[:, 3:]}

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.EPOCH_STARTED, self._begin_epoch)

    def _begin_epoch(self, engine: Engine) -> None:
        self.epoch = engine.state.epoch
        torch.manual_seed(np.random.SeedSequence([self.seed or 0, self.epoch, rank()]).generate_state(1).item())
