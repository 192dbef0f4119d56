"""The engine and transforms of the `inference` and `evaluation` configs. Each step calls what the command calls."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import Dataset
from monai.engines import IterationEvents, SupervisedEvaluator
from monai.transforms import Transform
from torch import nn

from custom_nets.analysis.outlines import check_style
from custom_nets.analysis.segmentation import Segmentation
from custom_nets.errors import InputError, users_mistake
from custom_nets.files import PathLike
from custom_nets.imaging.photos import read_photo, scale_pixels, with_spacing
from custom_nets.inference.runtimes import Model, check_runtime, describe_model, open_model
from custom_nets.networks.bundle import Bundle
from custom_nets.networks.checkpoints import OUR_NETWORKS, load_weights
from custom_nets.parallel import each_or_stop, try_each
from custom_nets.workflows.hardware import rank, world_size
from custom_nets.workflows.steps import placed

type Item = dict[Hashable, Any]


def trained_network(
    network: nn.Module, model: PathLike, device: torch.device | str, runtime: str = "torch"
) -> nn.Module:
    """The network with its bundle's weights, which must fit exactly; or in its place, an exported file.

    With the `runtime` `auto`, our own networks run on a CPU as the command runs them, from the cached ONNX export.
    """
    check_runtime(runtime)
    if not Path(model).is_file():
        load_weights(network, Bundle.find(model).weights)
        if runtime == "torch" or (runtime == "auto" and type(network) not in OUR_NETWORKS.values()):
            return placed(network, device).eval()
    return OpenedModel(model, runtime, "cpu" if Path(model).suffix.lower() == ".onnx" else str(device))


class OpenedModel(nn.Module):
    """What `open_model` gives, where MONAI's engines expect a module. On a CPU, each core takes one photo."""

    def __init__(self, model: PathLike, runtime: str, device: str) -> None:
        super().__init__()
        self.model, self.runtime, self.device = model, runtime, device

    @cached_property
    def opened(self) -> Model:
        """On first use, as MONAI's checks build every component and must not set off an export."""
        return open_model(self.model, self.runtime, self.device, threads=1)

    def forward(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
        batch = image.cpu().contiguous().numpy()
        parts = each_or_stop(self.opened.run, np.split(batch, len(batch) if self.device == "cpu" else 1))
        return {name: torch.from_numpy(np.concatenate([part[name] for part in parts])) for name in parts[0]}


class LoadPhotod(Transform):
    """Replaces the path under `image` by the network's input, and keeps the reduced photo under `photo`."""

    def __init__(self, model: PathLike, spacing_mm: float | None = None) -> None:
        self.info, self.spacing_mm = describe_model(model)[0], spacing_mm

    def __call__(self, data: Mapping[Hashable, Any]) -> Item:
        photo = with_spacing(read_photo(Path(data["image"]), self.info.input_size), self.spacing_mm)
        image = torch.from_numpy(scale_pixels(photo.pixels.astype(np.float32), self.info.scaling))
        return {**data, "image": image, "photo": photo}


class Segmentd(Transform):
    """Turns the network's outputs under `pred` into a `segmentation`."""

    def __init__(self, model: PathLike, outline: str = "standard") -> None:
        self.info, self.outline = describe_model(model)[0], check_style(outline)

    def __call__(self, data: Mapping[Hashable, Any]) -> Item:
        outputs = {name: torch.as_tensor(value).cpu().numpy() for name, value in data["pred"].items()}
        return {**data, "segmentation": Segmentation(data["photo"], outputs, self.info, self.outline)}


class MaskAsPredd(Transform):
    """Puts the mask under `pred` as MONAI's writers and MONAI Label take it: 0 and 1, width first."""

    def __init__(self, only_with: str = "image_path") -> None:
        self.only_with = only_with

    def __call__(self, data: Mapping[Hashable, Any]) -> Item:
        if self.only_with not in data:  # Our own handlers write from the `segmentation`, with no full-size copy.
            return dict(data)
        return {**data, "pred": data["segmentation"].mask.view(np.uint8).T}


class PhotoBatches:
    """This process's share of a data set, read on every core, in lists. A bad photo comes with an `error`."""

    def __init__(self, dataset: Dataset, batch_size: int) -> None:
        self.dataset, self.batch_size = dataset, batch_size
        self.indices = range(rank(), len(dataset), world_size())

    def __len__(self) -> int:
        return -(-len(self.indices) // self.batch_size)

    def __iter__(self) -> Iterator[tuple[Item, ...]]:
        yield from batched(try_each(self._read, self.indices, "Segmenting"), self.batch_size, strict=False)

    def _read(self, index: int) -> Item:
        item = self.dataset.data[index]
        try:
            for transform in self.dataset.transform.transforms:  # Compose would log a traceback for each bad photo.
                item = transform(item)
        except InputError as error:
            return {**item, "error": InputError(users_mistake(error))}
        return item


class PhotoEvaluator(SupervisedEvaluator):
    """Runs lists of photos of any sizes. Its output is the same list, postprocessed, bad photos included."""

    def __init__(self, postprocessing: Transform, **arguments: Any) -> None:
        super().__init__(decollate=False, **arguments)
        self.postprocess = postprocessing

    def _iteration(self, engine: SupervisedEvaluator, batchdata: Sequence[Item]) -> Any:  # type: ignore[override]
        items = list(batchdata)
        if readable := [index for index, item in enumerate(items) if "error" not in item]:
            images = torch.stack([items[index]["image"] for index in readable]).to(engine.state.device)
            with engine.mode(engine.network):
                outputs = engine.inferer(images.contiguous(memory_format=torch.channels_last), engine.network)
            for row, index in enumerate(readable):
                items[index] = self.postprocess({**items[index], "pred": {k: v[row] for k, v in outputs.items()}})
        engine.state.output = items
        engine.fire_event(IterationEvents.FORWARD_COMPLETED)
        engine.fire_event(IterationEvents.MODEL_COMPLETED)
        return items
