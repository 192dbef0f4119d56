"""MHA-UNet's bridge between encoder and decoder: spatial, then channel attention over all skips (SAB and CAB)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Bridge(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.spatial = nn.Conv2d(2, 1, 7, padding=9, dilation=3)
        self.mix = nn.Conv1d(1, 1, 3, padding=1, bias=False)
        self.channel = nn.ModuleList(nn.Linear(sum(widths), width) for width in widths)

    def forward(self, skips: Sequence[Tensor]) -> list[Tensor]:
        gated = [skip * self._spatial_gate(skip) for skip in skips]
        boosted = [gate + skip for gate, skip in zip(gated, skips, strict=True)]
        summary = self.mix(torch.cat([skip.mean((2, 3)) for skip in boosted], 1)[:, None])[:, 0]
        return [
            channel(summary).sigmoid()[..., None, None] * boost + gate
            for channel, boost, gate in zip(self.channel, boosted, gated, strict=True)
        ]

    def _spatial_gate(self, skip: Tensor) -> Tensor:
        return self.spatial(torch.cat([skip.mean(1, keepdim=True), skip.amax(1, keepdim=True)], 1)).sigmoid()
