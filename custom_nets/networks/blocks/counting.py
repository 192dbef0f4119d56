"""SkinFormer's kurtosis-guided statistical counting operator (KSCO; arXiv 2409.08652, eq. 1 to 7)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

FLAT_SPAN = 1e-6  # A sigmoid's output that varies less than this is rounding noise in float32.


class Levels(NamedTuple):
    """The quantised intensity embedding S, kept sparse: of its N x H x W entries each pixel has one non-zero."""

    level: Tensor  # (B, H, W), which of the N levels
    value: Tensor  # (B, H, W)
    total: int  # N

    def pooled(self, height: int, width: int) -> Tensor:
        """S average-pooled to (B, N, height, width). At 1x1 this is the count S^q of eq. 7."""
        rows, columns = self.level.shape[-2:]
        row = torch.arange(rows, device=self.level.device) // (rows // height)
        column = torch.arange(columns, device=self.level.device) // (columns // width)
        slot = (row[:, None] * width + column) * self.total + self.level
        sums = self.value.new_zeros(self.value.shape[0], height * width * self.total)
        sums = sums.scatter_add(1, slot.flatten(1), self.value.flatten(1))
        return sums.reshape(-1, height, width, self.total).permute(0, 3, 1, 2) * (height * width / (rows * columns))

    def projected(self, weight: Tensor) -> Tensor:
        """A 1x1 conv of S by an (N, C) weight, as (B, C, H, W)."""
        return (F.embedding(self.level, weight) * self.value[..., None]).permute(0, 3, 1, 2)


def quantise(aggregate: Tensor, total: int) -> Levels:
    """Eq. 1 to 6 on (B, H, W) aggregation maps, each image by its own range and kurtosis."""
    pixels = (1, 2)
    low = aggregate.amin(pixels, keepdim=True)
    span = aggregate.amax(pixels, keepdim=True) - low
    varied = span > FLAT_SPAN
    position = (aggregate - low) / torch.where(varied, span, 1.0)  # 0 to 1, which leaves the kurtosis as it is
    level = (position.detach() * total).floor().clamp(0, total - 1)
    level = torch.where(
        varied, level, 0.0
    )  # Also a NaN map's, whose index would crash before its loss could be reported.

    squares = (position - position.mean(pixels, keepdim=True)).square()
    variance = squares.sum(pixels, keepdim=True) / max(int(aggregate.shape[1] * aggregate.shape[2]) - 1, 1)
    kurtosis = squares.square().mean(pixels, keepdim=True) / torch.where(varied, variance, 1.0).square() - 3

    distance = (position - (level + 0.5) / total).abs() * span
    return Levels(level.long(), torch.where(varied, kurtosis.abs(), 0.0) * torch.exp(distance - 1), total)


class StatisticalCounting(nn.Module):
    """KSCO: aggregate the features into one map and quantise it into `levels`."""

    def __init__(self, width: int, levels: int, hidden: int = 8) -> None:
        super().__init__()
        self.levels = levels
        # Group norm keeps images apart, and replicated borders keep a blank picture's map flat.
        self.features = nn.Sequential(
            nn.Conv2d(width, hidden, 3, padding=1, padding_mode="replicate"), nn.GroupNorm(1, hidden), nn.GELU()
        )
        self.aggregate = nn.Conv2d(hidden, 1, 1)

    def forward(self, x: Tensor) -> Levels:
        features = self.features(x)
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 cannot tell 256 levels apart
            aggregate = self.aggregate(features.to(self.aggregate.weight.dtype)).sigmoid()
            return quantise(aggregate[:, 0], self.levels)
