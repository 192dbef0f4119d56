"""What both networks promise: one tensor from `forward`, and everything from `forward_all`."""

from collections.abc import Sequence

from torch import Tensor, nn

from custom_nets.errors import InputError
from custom_nets.networks.heads import OutlineHead, PresenceHead


class LesionNetwork(nn.Module):
    stride: int
    head: OutlineHead
    presence: PresenceHead | None

    def forward(self, image: Tensor) -> Tensor:
        """The standard outline's logits, (B, 1, H, W)."""
        outlines = self.forward_all(image)["outlines"]
        return outlines[:, 1:2] if outlines.shape[1] == 3 else outlines

    def forward_all(self, image: Tensor) -> dict[str, Tensor]:
        """Everything from one pass.

        `outlines`: logits, (B, 3, H, W) from tight to generous, or (B, 1, H, W) without `outline_styles`.
        `presence`: a logit per image, and `pooled`, the features behind it; only with a presence head, in eval mode.
        The other keys are each network's explanation maps.
        """
        raise NotImplementedError

    def _check_size(self, image: Tensor) -> None:
        size = [int(side) for side in image.shape[-2:]]
        if any(side % self.stride for side in size):
            height, width = (max(round(side / self.stride), 1) * self.stride for side in size)
            raise InputError(
                f"{type(self).__name__} takes heights and widths that {self.stride} divides, "
                f"not {size[0]}x{size[1]}. The nearest valid size is {height}x{width}."
            )

    def _presence(self, features: Sequence[Tensor], outlines: Tensor) -> dict[str, Tensor]:
        if self.presence is None or self.training:
            return {}
        pooled = self.presence.pool(features, outlines)
        return {"presence": self.presence(pooled), "pooled": pooled}


class AllOutputs(nn.Module):
    """Makes `forward_all` a module's `forward`, for exporters and DistributedDataParallel.

    Any other segmentation network that returns one channel of logits, such as MONAI's UNet, gives just `outlines`.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.training = network.training

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        if isinstance(self.network, LesionNetwork):
            return self.network.forward_all(image)
        return {"outlines": self.network(image)}
