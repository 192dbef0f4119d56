"""SkinFormer's two statistical texture transformers (arXiv 2409.08652, sections 3.3 and 3.4)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from custom_nets.networks.blocks.attention import ComprehensiveAttention, WindowAttention
from custom_nets.networks.blocks.counting import Levels, StatisticalCounting
from custom_nets.networks.blocks.layers import ChannelNorm, pixel_mlp

DEEP_LEVELS = 256
SHALLOW_LEVELS = 64


class TextureFusion(nn.Module):
    """STFT (eq. 8 to 12): joins the bottleneck's structural texture with its statistical texture."""

    def __init__(self, width: int, counts: bool, gating: bool, comprehensive_attention: bool) -> None:
        super().__init__()
        self.comprehensive = ComprehensiveAttention(width) if comprehensive_attention else None
        self.window = WindowAttention(width)
        self.alpha = nn.Parameter(torch.ones(1)) if gating else 1.0
        self.counts = counts
        self.fuse = nn.Sequential(
            nn.Conv2d(width + DEEP_LEVELS * counts, width, 1), nn.GELU(), nn.Conv2d(width, width, 1)
        )

    def forward(self, x: Tensor, levels: Levels | None) -> Tensor:
        if self.comprehensive is not None:
            x = x + self.comprehensive(x)
        structure = self.window(x, x)
        summary = self.alpha * structure.mean((2, 3), keepdim=True)
        if self.counts and levels is not None:
            summary = torch.cat([summary, levels.pooled(1, 1)], 1)
        return structure + self.fuse(summary)


class TextureFeedForward(nn.Module):
    """T-FFN's three parallel dilated convs, which carry texture between attention windows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = ChannelNorm(width)
        self.dilated = nn.ModuleList(nn.Conv2d(width, width, 3, padding=rate, dilation=rate) for rate in (1, 6, 12))
        self.fuse = nn.Sequential(nn.GELU(), nn.Conv2d(3 * width, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        return x + self.fuse(torch.cat([conv(normed) for conv in self.dilated], 1))


class TextureEnhancement(nn.Module):
    """STET: the bottleneck's levels attend to those of the shallow scales (MSEE), or else to themselves."""

    def __init__(self, shallow_widths: Sequence[int], width: int, multi_scale: bool, texture_ffn: bool) -> None:
        super().__init__()
        self.level_codes = nn.Parameter(torch.randn(DEEP_LEVELS, width) * 0.02)
        self.comprehensive = ComprehensiveAttention(width)
        self.counters = nn.ModuleList(StatisticalCounting(w, SHALLOW_LEVELS) for w in shallow_widths if multi_scale)
        self.context = nn.Conv2d(len(shallow_widths) * SHALLOW_LEVELS, width, 1) if multi_scale else None
        self.window = WindowAttention(width)
        self.texture = TextureFeedForward(width) if texture_ffn else nn.Identity()
        self.mlp = nn.Sequential(ChannelNorm(width), pixel_mlp(width, 2 * width))

    def forward(self, deep: Levels, shallow: Sequence[Tensor]) -> tuple[Tensor, Levels]:
        """The enhanced texture at twice the bottleneck's size, and the finest levels that went into it."""
        query = F.interpolate(deep.projected(self.level_codes), scale_factor=2.0, mode="bilinear")
        query = query + self.comprehensive(query)
        context, finest = query, deep
        if self.context is not None:
            levels = [count(scale) for count, scale in zip(self.counters, shallow, strict=True)]
            context = self.context(torch.cat([scale.pooled(*query.shape[-2:]) for scale in levels], 1))
            finest = levels[0]
        x = self.texture(self.window(query, context))
        return x + self.mlp(x), finest
