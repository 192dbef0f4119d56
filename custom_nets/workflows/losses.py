"""The training loss over one outline or three."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class OutlineLoss(nn.Module):
    """Dice plus cross-entropy per image.

    Annotators trace tightly or generously, and data sets mix both. With three outlines, each photo's loss goes to
    the one that fits its mask best, so that they learn those styles, and `standard_share` of it always to the middle.

    Args:
        dice: a MONAI `DiceLoss` with `sigmoid` on and no reduction.
        cross_entropy_weight: 0 leaves Dice alone.
        standard_share: see above.
        order_weight: teaches channel 0 of each of MHA-UNet's orders to light on the lesion: deep supervision.
    """

    def __init__(
        self, dice: nn.Module, cross_entropy_weight: float = 1.0, standard_share: float = 0.5, order_weight: float = 0.0
    ) -> None:
        super().__init__()
        self.dice = dice
        self.cross_entropy_weight = cross_entropy_weight
        self.standard_share = standard_share
        self.order_weight = order_weight

    def forward(self, outputs: dict[str, Tensor], label: Tensor) -> Tensor:
        logits = outputs["outlines"].float()
        truth = label.expand_as(logits)
        losses = self.dice(logits, truth).flatten(1)  # (B, outlines)
        if self.cross_entropy_weight:
            cross_entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean((2, 3))
            losses = losses + self.cross_entropy_weight * cross_entropy
        loss = torch.lerp(losses.amin(1), losses[:, losses.shape[1] // 2], self.standard_share).mean()
        if self.order_weight and "orders" in outputs:
            orders = outputs["orders"][:, :, 0].float()
            coarse = F.adaptive_avg_pool2d(label, (orders.shape[2], orders.shape[3])).expand_as(orders)
            loss = loss + self.order_weight * F.binary_cross_entropy_with_logits(orders, coarse)
        return loss
