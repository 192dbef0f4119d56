"""The heads that turn a decoder's features into outlines and lesion presence."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class OutlineHead(nn.Module):
    """Logits of one outline, or of three: tight, standard and generous, which are nested by construction."""

    def __init__(self, width: int, styles: bool) -> None:
        super().__init__()
        self.styles = styles
        self.conv = nn.Conv2d(width, 3 if styles else 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        # In bfloat16 the logits would step visibly along an outline.
        with torch.autocast(x.device.type, enabled=False):
            logits = self.conv(x.to(self.conv.weight.dtype)).contiguous()  # So few channels are slow when last.
        if not self.styles:
            return logits
        inward, standard, outward = logits.chunk(3, 1)
        return torch.cat([standard - F.softplus(inward + 2), standard, standard + F.softplus(outward + 2)], 1)

    @torch.no_grad()
    def shift(self, logits: float) -> None:
        """Moves every outline outwards, for good, by adding to its logits."""
        assert self.conv.bias is not None
        self.conv.bias[self.conv.out_channels // 2] += logits


class PresenceHead(nn.Module):
    """Is there a lesion at all? A logit from pooled features, fitted after training while they are frozen."""

    def __init__(self, widths: Sequence[int], outlines: int, hidden: int = 128) -> None:
        super().__init__()
        inputs = 3 * sum(widths) + 2 * outlines
        self.classify = nn.Sequential(
            nn.BatchNorm1d(inputs), nn.Dropout(0.2), nn.Linear(inputs, hidden), nn.GELU(), nn.Linear(hidden, 1)
        )
        self.requires_grad_(False)

    @staticmethod
    def pool(features: Sequence[Tensor], outlines: Tensor) -> Tensor:
        """Each channel's mean, its maximum, and its mean within the outline; and how sure and large that outline is."""
        probabilities = outlines.sigmoid() + 1e-6
        pooled = [outlines.amax((2, 3)), probabilities.mean((2, 3)).log()]
        for scale in features:
            weight = F.avg_pool2d(probabilities.mean(1, keepdim=True), int(outlines.shape[2]) // int(scale.shape[2]))
            within = (scale * weight).mean((2, 3)) / weight.mean((2, 3))
            pooled += [scale.mean((2, 3)), scale.amax((2, 3)), within]
        return torch.cat(pooled, 1)

    def forward(self, pooled: Tensor) -> Tensor:
        return self.classify(pooled)[:, 0]
