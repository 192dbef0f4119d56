"""MHA-UNet: multiple high-order attention interaction for explainable segmentation (Wu et al., arXiv 2311.15625)."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Self

from torch import Tensor, nn
from torch.nn import functional as F

from custom_nets.networks import released
from custom_nets.networks.base import LesionNetwork
from custom_nets.networks.blocks.bridge import Bridge
from custom_nets.networks.blocks.high_order import ORDERS, BlockOptions, MultipleHighOrderBlock
from custom_nets.networks.blocks.layers import conv_stack, resize
from custom_nets.networks.blocks.mixer import conv_mixer
from custom_nets.networks.encoders import Projection, TimmEncoder
from custom_nets.networks.heads import OutlineHead, PresenceHead


class MHAUNet(LesionNetwork):
    """A U-Net of MHA blocks with an attention bridge. The defaults are the `paper` preset: the released network.

    Args:
        in_channels: channels of the image.
        encoder: a timm model's name, or None for the paper's encoder with its MHA blocks and ConvMixer.
        pretrained: download that encoder's ImageNet weights.
        widths: the width at each scale, fine to coarse: five for the paper's encoder, four for a timm one.
        encoder_orders, decoder_orders: the orders in a block, any of 1 to 5 (Fig. 6, Table 5).
        decoder_blocks: the decoder stages, counted from 1 at the coarsest, that have an MHA block.
        bridge: pass the skips through spatial and channel attention.
        global_filter_everywhere: filter spectra in orders 1 to 3 too, as the paper's text has it.
        shared_external_attention: one external attention a block, as in eq. 14, not one a branch.
        narrow_vote: project the branches to the block's width before the vote's 3x3 convs.
        squeeze_depth: convs in each stack of squeeze attention.
        dropout, drop_path: channel dropout between stages, and stochastic depth in the HA-blocks.
        outline_styles: give a tight and a generous outline too.
        presence_head: add a head that says whether there is a lesion.
    """

    stride = 32  # The paper's encoder stops at 16, and squeeze attention halves that once more.

    def __init__(
        self,
        in_channels: int = 3,
        encoder: str | None = None,
        pretrained: bool = False,
        widths: Sequence[int] = (16, 32, 64, 128, 256),
        encoder_orders: Sequence[int] = ORDERS,
        decoder_orders: Sequence[int] = ORDERS,
        decoder_blocks: Sequence[int] = (1, 2, 3),
        bridge: bool = True,
        global_filter_everywhere: bool = False,
        shared_external_attention: bool = False,
        narrow_vote: bool = False,
        squeeze_depth: int = 2,
        dropout: float = 0.1,
        drop_path: float = 0.4,
        outline_styles: bool = False,
        presence_head: bool = False,
    ) -> None:
        super().__init__()
        options = BlockOptions(
            global_filter_everywhere, shared_external_attention, narrow_vote, squeeze_depth, drop_path
        )
        self.decoder_orders = sorted(decoder_orders)
        self.align_corners = encoder is None  # As released. It shifts a map by up to a third of a coarse pixel.
        self.encoder: nn.Module
        self.project: nn.Module
        self.refine: nn.Module
        if encoder is None:
            self.encoder = HighOrderEncoder(in_channels, widths, encoder_orders, options, dropout)
            self.project, self.refine, encoded = nn.Identity(), nn.Identity(), list(widths)
        else:
            if 1 in decoder_blocks:
                self.stride = 64
            self.encoder = TimmEncoder(encoder, in_channels, pretrained)
            encoded = self.encoder.widths
            self.project, self.refine = Projection(encoded, widths), conv_stack(widths[0], widths[0], 1)

        self.bridge = Bridge(widths[:-1]) if bridge else nn.Identity()
        self.decoder = nn.ModuleList(
            DecoderStage(
                source,
                width,
                MultipleHighOrderBlock(source, decoder_orders, options) if stage in decoder_blocks else None,
                dropout,
                self.align_corners,
            )
            for stage, (source, width) in enumerate(pairwise(reversed(widths)), 1)
        )
        self.head = OutlineHead(widths[0], outline_styles)
        self.presence = PresenceHead([*encoded[-2:], widths[0]], 3 if outline_styles else 1) if presence_head else None
        if encoder is None:
            for name, module in self.named_modules():
                _initialise_as_released(name, module)

    @classmethod
    def from_released(cls, state_dict: Mapping[str, Tensor]) -> Self:
        """The network of a checkpoint in the authors' format, at whatever widths it has, in eval mode."""
        network = cls(**released.arguments(state_dict))
        network.load_state_dict(released.translate(state_dict, network.state_dict()))
        return network.eval()

    def forward_all(self, image: Tensor) -> dict[str, Tensor]:
        """Adds `orders`, (B, orders, C, h, w): the last MHA block's branches, whose sigmoids are the order maps."""
        self._check_size(image)
        encoded = self.encoder(image)
        *skips, x = self.project(encoded)
        outputs = {}
        for stage, skip in zip(self.decoder, reversed(self.bridge(skips)), strict=True):
            x, orders = stage(x, skip)
            if orders is not None:
                outputs["orders"] = orders
        x = self.refine(x)
        outlines = self.head(x)
        outputs |= self._presence([*encoded[-2:], x], outlines)
        return {"outlines": resize(outlines, image, self.align_corners), **outputs}


class HighOrderEncoder(nn.Module):
    """The paper's five stages: four that halve the size, the last three with MHA blocks, then the ConvMixer."""

    def __init__(
        self, in_channels: int, widths: Sequence[int], orders: Sequence[int], options: BlockOptions, dropout: float
    ) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            EncoderStage(
                source,
                width,
                MultipleHighOrderBlock(width, orders, options) if stage >= 3 else None,
                dropout if stage >= 2 else 0.0,
                halve=stage < len(widths),
            )
            for stage, (source, width) in enumerate(pairwise([in_channels, *widths]), 1)
        )
        self.mixer = conv_mixer(widths[-1], depth=7)

    def forward(self, x: Tensor) -> list[Tensor]:
        features = []
        for stage in self.stages:
            x = stage(x)
            features.append(x)
        return [*features[:-1], self.mixer(x)]


class EncoderStage(nn.Module):
    def __init__(self, source: int, width: int, block: nn.Module | None, dropout: float, halve: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(source, width, 3, padding=1)
        self.block = block
        self.drop = nn.Dropout2d(dropout)
        self.norm = nn.GroupNorm(4, width)
        self.pool = nn.MaxPool2d(2) if halve else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        if self.block is not None:
            x, _ = self.block(x)
        return F.gelu(self.pool(self.norm(self.drop(x))))


class DecoderStage(nn.Module):
    def __init__(self, source: int, width: int, block: nn.Module | None, dropout: float, align_corners: bool) -> None:
        super().__init__()
        self.drop = nn.Dropout2d(dropout)
        self.block = block
        self.conv = nn.Conv2d(source, width, 3, padding=1)
        self.norm = nn.GroupNorm(4, width)
        self.align_corners = align_corners

    def forward(self, x: Tensor, skip: Tensor) -> tuple[Tensor, Tensor | None]:
        x, orders = self.drop(x), None
        if self.block is not None:
            x, orders = self.block(x)
        return F.gelu(resize(self.norm(self.conv(x)), skip, self.align_corners)) + skip, orders


def _initialise_as_released(name: str, module: nn.Module) -> None:
    if not isinstance(module, nn.Linear | nn.Conv1d | nn.Conv2d):
        return
    if isinstance(module, nn.Linear) or ".mlp." in name:  # Our MLPs are 1x1 convs; the authors' are linear layers.
        nn.init.trunc_normal_(module.weight, std=0.02)
    else:
        fan_out = module.weight[:, 0].numel() // module.groups
        nn.init.normal_(module.weight, std=(2 / fan_out) ** 0.5)
    if module.bias is not None:
        nn.init.zeros_(module.bias)
