"""SkinFormer: learning statistical texture representation with a transformer (Xu et al., arXiv 2409.08652)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from custom_nets.networks.base import LesionNetwork
from custom_nets.networks.blocks.counting import StatisticalCounting
from custom_nets.networks.blocks.layers import conv_stack, resize
from custom_nets.networks.blocks.texture import DEEP_LEVELS, TextureEnhancement, TextureFusion
from custom_nets.networks.encoders import PlainEncoder, Projection, TimmEncoder
from custom_nets.networks.heads import OutlineHead, PresenceHead

TEXTURE_CHANNELS = 8  # What STET's output is narrowed to before it joins the decoder's.


class SkinFormer(LesionNetwork):
    """A U-Net with STFT at its bottleneck and STET beside its decoder. The defaults are the `paper` preset.

    Args:
        in_channels: channels of the image, which is scaled from 0 to 1.
        encoder: a timm model's name, or None for the paper's plain U-Net.
        pretrained: download that encoder's ImageNet weights.
        widths: the width at each scale, fine to coarse: four with a timm encoder.
        decoder_depth: convs per decoder level.
        texture_width: the width of STET.
        stft, stet: the two transformers (Tables 5 and 6). Without both this is the baseline U-Net.
        ksco, gating, comprehensive_attention: the parts of STFT (Table 7).
        multi_scale_embedding, texture_ffn: the parts of STET (Table 8).
        outline_styles: give a tight and a generous outline too.
        presence_head: add a head that says whether there is a lesion.
    """

    def __init__(
        self,
        in_channels: int = 3,
        encoder: str | None = None,
        pretrained: bool = False,
        widths: Sequence[int] = (16, 32, 64, 128, 256),
        decoder_depth: int = 2,
        texture_width: int = 64,
        stft: bool = True,
        stet: bool = True,
        ksco: bool = True,
        gating: bool = True,
        comprehensive_attention: bool = True,
        multi_scale_embedding: bool = True,
        texture_ffn: bool = True,
        outline_styles: bool = False,
        presence_head: bool = False,
    ) -> None:
        super().__init__()
        self.encoder: nn.Module
        self.project: nn.Module
        if encoder is None:
            self.encoder, self.project = PlainEncoder(in_channels, widths), nn.Identity()
            self.stride, encoded = 2 ** (len(widths) - 1), list(widths)
        else:
            self.encoder = TimmEncoder(encoder, in_channels, pretrained)
            self.stride, encoded = TimmEncoder.STRIDES[-1], self.encoder.widths
            self.project = Projection(encoded, widths)

        self.counting = StatisticalCounting(widths[-1], DEEP_LEVELS) if stet or (stft and ksco) else None
        self.fusion = TextureFusion(widths[-1], ksco, gating, comprehensive_attention) if stft else None
        self.enhancement = (
            TextureEnhancement(widths[:3], texture_width, multi_scale_embedding, texture_ffn) if stet else None
        )
        self.narrow = nn.Conv2d(texture_width, TEXTURE_CHANNELS, 1) if stet else nn.Identity()
        self.decoder = nn.ModuleList(
            DecoderLevel(source, width, decoder_depth) for source, width in pairwise(reversed(widths))
        )
        self.head = OutlineHead(widths[0] + TEXTURE_CHANNELS * stet, outline_styles)
        self.presence = PresenceHead([*encoded[-2:], widths[0]], 3 if outline_styles else 1) if presence_head else None

    def forward_all(self, image: Tensor) -> dict[str, Tensor]:
        """Adds `heat`, the last decoder layer's mean activation (Fig. 8), and `levels`, KSCO's, from 0 to 1."""
        self._check_size(image)
        encoded = self.encoder(image)
        *skips, x = self.project(encoded)
        levels = self.counting(x) if self.counting is not None else None
        if self.fusion is not None:
            x = self.fusion(x, levels)
        for level, skip in zip(self.decoder, reversed(skips), strict=True):
            x = level(x, skip)
        decoded, outputs = x, {"heat": x.detach().mean(1)}

        if self.enhancement is not None:
            texture, levels = self.enhancement(levels, skips[:3])
            x = torch.cat([x, resize(self.narrow(texture), x)], 1)
        if levels is not None:
            outputs["levels"] = levels.level / (levels.total - 1)
        outlines = self.head(x)
        outputs |= self._presence([*encoded[-2:], decoded], outlines)
        return {"outlines": resize(outlines, image), **outputs}


class DecoderLevel(nn.Module):
    """Narrow and double the coarser features, join the skip, and convolve."""

    def __init__(self, source: int, width: int, depth: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(source, width, 1)
        self.convs = conv_stack(2 * width, width, depth)

    def forward(self, x: Tensor, skip: Tensor) -> Tensor:
        return self.convs(torch.cat([skip, resize(self.narrow(x), skip)], 1))
