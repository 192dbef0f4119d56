"""Small layers that both networks share."""

from torch import Tensor, nn
from torch.nn import functional as F


class ChannelNorm(nn.LayerNorm):
    """Layer norm over the channels of a (B, C, H, W) map."""

    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def conv_stack(in_width: int, width: int, depth: int, bias: bool = False) -> nn.Sequential:
    """3x3 conv, batch norm and ReLU, `depth` times."""
    layers: list[nn.Module] = []
    for source in [in_width] + [width] * (depth - 1):
        layers += [nn.Conv2d(source, width, 3, padding=1, bias=bias), nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def pixel_mlp(width: int, hidden: int) -> nn.Sequential:
    """A two-layer perceptron applied at every pixel."""
    return nn.Sequential(nn.Conv2d(width, hidden, 1), nn.GELU(), nn.Conv2d(hidden, width, 1))


def resize(x: Tensor, like: Tensor, align_corners: bool = False) -> Tensor:
    """`x` at the height and width of `like`, bilinearly."""
    return F.interpolate(x, like.shape[-2:], mode="bilinear", align_corners=align_corners)
