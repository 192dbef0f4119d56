"""MHA-UNet's multiple high-order attention interaction block and its parts (arXiv 2311.15625, sections 3.2, 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from timm.layers import DropPath
from torch import Tensor, nn
from torch.nn import functional as F

from custom_nets.networks.blocks.layers import ChannelNorm, conv_stack, pixel_mlp
from custom_nets.networks.blocks.spectral import GlobalLocalFilter

ORDERS = (1, 2, 3, 4, 5)
FILTER_SHAPES = {4: (24, 13), 5: (12, 7)}  # The released network filters spectra in these orders only.


@dataclass(frozen=True)
class BlockOptions:
    """How every MHA block of one network is built; `MHAUNet` describes each."""

    global_filter_everywhere: bool
    shared_external_attention: bool
    narrow_vote: bool
    squeeze_depth: int
    drop_path: float


class SqueezeAttention(nn.Module):
    """SA (eq. 6 to 8): a conv stack, gated by a second one that sees the input at half size."""

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.main = conv_stack(width, width, depth, bias=True)
        self.gate = conv_stack(width, width, depth, bias=True)

    def forward(self, x: Tensor) -> Tensor:
        gate = F.interpolate(self.gate(F.avg_pool2d(x, 2)), scale_factor=2.0)
        return gate * self.main(x) + gate


class ExternalAttention(nn.Module):
    """EA (eq. 14): pixels attend to 4C learnt memory units."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Conv2d(width, width, 1)
        self.to_memory = nn.Conv2d(width, 4 * width, 1, bias=False)
        self.from_memory = nn.Conv2d(4 * width, width, 1, bias=False)
        self.out = nn.Conv2d(width, width, 1, bias=False)
        self.norm = nn.GroupNorm(4, width)

    def forward(self, x: Tensor) -> Tensor:
        memory = self.to_memory(self.embed(x))
        attention = memory.flatten(2).softmax(-1).reshape(memory.shape)
        attention = attention / (1e-9 + attention.sum(1, keepdim=True))
        return F.gelu(x + self.norm(self.out(self.from_memory(attention))))


class HighOrderInteraction(nn.Module):
    """HA of order n (eq. 4 and 5): n products with filtered features, doubling the width at each."""

    def __init__(self, width: int, order: int, options: BlockOptions) -> None:
        super().__init__()
        self.widths = [width >> (order - 1 - step) for step in range(order)]
        filtered = sum(self.widths)
        if width % 2 ** (order - 1) or ((order in FILTER_SHAPES or options.global_filter_everywhere) and filtered % 2):
            raise ValueError(f"Order {order} cannot be built at width {width}: use a multiple of {2**order}.")
        self.project_in = nn.Conv2d(width, 2 * width, 1)
        self.filter = (
            GlobalLocalFilter(filtered, FILTER_SHAPES.get(order, FILTER_SHAPES[4]))
            if order in FILTER_SHAPES or options.global_filter_everywhere
            else nn.Conv2d(filtered, filtered, 7, padding=3, groups=filtered)
        )
        self.squeeze = nn.ModuleList(SqueezeAttention(w, options.squeeze_depth) for w in self.widths[:-1])
        self.widen = nn.ModuleList(nn.Conv2d(w, 2 * w, 1) for w in self.widths[:-1])
        self.project_out = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor) -> Tensor:
        x, y = self.project_in(x).split([self.widths[0], sum(self.widths)], 1)
        first, *later = (self.filter(y) / 3).split(self.widths, 1)
        x = x * first
        for squeeze, widen, factor in zip(self.squeeze, self.widen, later, strict=True):
            x = widen(squeeze(x)) * factor
        return self.project_out(x)


class HighOrderBlock(nn.Module):
    """The HA-block: a transformer block with the interaction in place of self-attention."""

    def __init__(self, width: int, order: int, options: BlockOptions) -> None:
        super().__init__()
        self.interaction_norm = ChannelNorm(width)
        self.interaction = HighOrderInteraction(width, order, options)
        self.interaction_scale = nn.Parameter(torch.full((width, 1, 1), 1e-6))
        self.shortcut = SqueezeAttention(width, options.squeeze_depth)
        self.mlp_norm = ChannelNorm(width)
        self.mlp = pixel_mlp(width, 4 * width)
        self.mlp_scale = nn.Parameter(torch.full((width, 1, 1), 1e-6))
        self.drop = DropPath(options.drop_path)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.drop(self.interaction_scale * self.interaction(self.interaction_norm(x)))
        return self.shortcut(x) + self.drop(self.mlp_scale * self.mlp(self.mlp_norm(x)))


class MultipleHighOrderBlock(nn.Module):
    """The MHA block (eq. 14 to 19): a branch per order, and a vote among them that gates the input."""

    def __init__(self, width: int, orders: Sequence[int], options: BlockOptions) -> None:
        super().__init__()
        if not orders or not set(orders) <= set(ORDERS):
            raise ValueError(f"A block's orders are some of {ORDERS}, not {orders}.")
        shared = options.shared_external_attention
        self.external = ExternalAttention(width) if shared else nn.Identity()
        self.branches = nn.ModuleDict(
            {
                str(order): nn.Sequential(
                    nn.Identity() if shared else ExternalAttention(width),
                    HighOrderBlock(width, order, options),
                    nn.BatchNorm2d(width),
                )
                for order in sorted(orders)
            }
        )
        joined = len(self.branches) * width
        voting = width if options.narrow_vote else joined
        self.narrow = nn.Conv2d(joined, width, 1) if options.narrow_vote else nn.Identity()
        self.vote = nn.Sequential(
            SqueezeAttention(voting, options.squeeze_depth),
            nn.Conv2d(voting, width, 1),
            nn.BatchNorm2d(width),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The gated features, and the branches' outputs as (B, orders, C, H, W)."""
        attended = self.external(x)
        branches = torch.cat([branch(attended) for branch in self.branches.values()], 1)
        vote = self.vote(self.narrow(F.relu(branches)))
        return x + x * vote, branches.unflatten(1, (len(self.branches), -1))
