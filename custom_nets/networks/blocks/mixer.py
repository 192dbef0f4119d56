"""The ConvMixer that ends MHA-UNet's encoder."""

from torch import Tensor, nn


class MixerLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.space = nn.Sequential(
            nn.Conv2d(width, width, 7, padding=3, groups=width), nn.GELU(), nn.BatchNorm2d(width)
        )
        self.channels = nn.Sequential(nn.Conv2d(width, width, 1), nn.GELU(), nn.BatchNorm2d(width))

    def forward(self, x: Tensor) -> Tensor:
        return self.channels(x + self.space(x))


def conv_mixer(width: int, depth: int) -> nn.Sequential:
    return nn.Sequential(*(MixerLayer(width) for _ in range(depth)))
