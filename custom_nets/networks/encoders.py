"""The encoders that a network can stand on. Each returns its features from fine to coarse."""

from collections.abc import Sequence
from itertools import pairwise

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from custom_nets.errors import InputError
from custom_nets.networks.blocks.layers import conv_stack


class PlainEncoder(nn.Module):
    """A U-Net's contracting path: two convs a level, with max pooling between."""

    def __init__(self, in_channels: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.levels = nn.ModuleList(conv_stack(source, width, 2) for source, width in pairwise([in_channels, *widths]))

    def forward(self, image: Tensor) -> list[Tensor]:
        features: list[Tensor] = []
        for level in self.levels:
            features.append(level(F.max_pool2d(features[-1], 2) if features else image))
        return features


class TimmEncoder(nn.Module):
    """A timm backbone's features at strides 4 to 32, for images scaled from 0 to 1."""

    STRIDES = (4, 8, 16, 32)
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, in_channels: int, pretrained: bool) -> None:
        super().__init__()
        # timm would also take a hub address or a folder here, and a bundle's metadata must not make us fetch one.
        if not timm.is_model(name):
            raise InputError(f"The encoder {name!r} is not one of timm's models; `timm.list_models()` names them.")
        self.backbone = timm.create_model(
            name, pretrained=pretrained, in_chans=in_channels, features_only=True, out_indices=(-4, -3, -2, -1)
        )
        features, settings = getattr(self.backbone, "feature_info"), getattr(self.backbone, "pretrained_cfg")  # noqa: B009
        if tuple(features.reduction()) != self.STRIDES:
            raise InputError(f"The encoder {name!r} gives strides {features.reduction()}, not {self.STRIDES}.")
        self.widths: list[int] = features.channels()
        for key in ("mean", "std"):
            value = torch.tensor(settings[key])
            self.register_buffer(key, (value if in_channels == 3 else value.mean()).view(-1, 1, 1), persistent=False)

    def forward(self, image: Tensor) -> list[Tensor]:
        return self.backbone((image - self.mean) / self.std)


class Projection(nn.ModuleList):
    """Narrows each of an encoder's scales to the decoder's width for it."""

    def __init__(self, sources: Sequence[int], widths: Sequence[int]) -> None:
        if len(sources) != len(widths):
            raise InputError(f"`widths` needs {len(sources)} entries for this encoder, not {len(widths)}.")
        super().__init__(
            nn.Sequential(nn.Conv2d(source, width, 1, bias=False), nn.BatchNorm2d(width))
            for source, width in zip(sources, widths, strict=True)
        )

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        return [project(scale) for project, scale in zip(self, features, strict=True)]
