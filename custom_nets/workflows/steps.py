"""The parts of one training or validation step that MONAI's engines let a config choose."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from monai.engines import PrepareBatch
from monai.inferers import Inferer
from torch import Tensor, nn

from custom_nets.imaging.photos import scale_pixels
from custom_nets.networks.base import AllOutputs, LesionNetwork


def network_input(image: Tensor, scaling: str) -> Tensor:
    """A batch from 0 to 1, scaled as `scale_pixels` scales a photo."""
    return scale_pixels(image * 255, scaling).contiguous(memory_format=torch.channels_last)


class PrepareImages(PrepareBatch):
    """Augments a batch where it lies and scales it for the network."""

    def __init__(self, scaling: str, augment: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]] | None = None) -> None:
        self.scaling, self.augment = scaling, augment

    def __call__(self, batchdata: Mapping[str, Tensor], *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        image, label = batchdata["image"], batchdata["label"]
        if self.augment is not None:
            image, label = self.augment(image, label)
        return network_input(image, self.scaling), label


class AllOutputsInferer(Inferer):
    """Returns a dictionary of every output, under autocast at `dtype`. MONAI's `amp` does nothing on a CPU."""

    def __init__(self, dtype: torch.dtype = torch.float32) -> None:
        self.dtype = dtype

    def __call__(self, inputs: Tensor, network: Callable[..., Any], *_: Any, **__: Any) -> dict[str, Tensor]:
        with torch.autocast(inputs.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs = AllOutputs(network)(inputs) if isinstance(network, LesionNetwork) else network(inputs)
        return outputs if isinstance(outputs, dict) else {"outlines": outputs}


def standard_masks(output: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """An engine's output as the predicted and true masks that MONAI's metric handlers take."""
    outlines = output["pred"]["outlines"]
    return outlines[:, outlines.shape[1] // 2, None] > 0, output["label"] > 0.5


def placed(network: nn.Module, device: torch.device | str) -> nn.Module:
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
