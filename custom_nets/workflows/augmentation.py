"""Augmentation of whole batches, on the device that holds them. Images are (B, 3, H, W) floats from 0 to 1."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F


def uniform(like: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    """A number per image, or per image and channel, shaped to broadcast."""
    return torch.rand(len(like), channels, 1, 1, device=like.device) * (high - low) + low


def frame(like: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's x and y, from -1 to 1."""
    y, x = (torch.linspace(-1, 1, side, device=like.device) for side in like.shape[-2:])
    return x[None, :], y[:, None]


class Augment:
    """Applies each step to a random share of the batch. A step maps (image, label) to the same."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        image, label = image.clone(), label.clone()
        for step in self.steps:
            # Drawn on the host, so that no step waits for a GPU to say how many were chosen.
            chosen = (torch.rand(len(image)) < step.prob).nonzero()[:, 0].to(image.device, non_blocking=True)
            if len(chosen):
                changed, label[chosen] = step(image[chosen], label[chosen])
                image[chosen] = changed.clamp(0, 1)
        return image, label


class Step(ABC):
    def __init__(self, prob: float = 1.0) -> None:
        self.prob = prob

    @abstractmethod
    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]: ...


class RandFlips(Step):
    """Mirrors along each axis at random, and swaps the axes of a square image if `transpose`."""

    def __init__(self, prob: float = 1.0, transpose: bool = True) -> None:
        super().__init__(prob)
        self.transpose = transpose

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        both = torch.cat([image, label], 1)
        may_swap = self.transpose and both.shape[2] == both.shape[3]
        for sample, (down, across, swap) in zip(both, (torch.rand(len(both), 3) < 0.5).tolist(), strict=True):
            mirrored = sample.flip([1] * down + [2] * across)
            sample.copy_(mirrored.mT if swap and may_swap else mirrored)
        return both[:, :-1], both[:, -1:]


class RandWarp(Step):
    """Rotation, zoom, stretch and shift by one `grid_sample`. Zooming closes in on the lesion, so it stays in view."""

    def __init__(
        self,
        prob: float = 1.0,
        degrees: float = 180,
        zoom: Sequence[float] = (1, 1),
        stretch: float = 0.0,
        shift: float = 0.0,
    ) -> None:
        super().__init__(prob)
        self.degrees, self.zoom, self.stretch, self.shift = degrees, zoom, stretch, shift

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        x, y = frame(image)
        angle = uniform(image, -self.degrees, self.degrees).deg2rad()
        view = uniform(image, -math.log(self.zoom[1]), -math.log(self.zoom[0])).exp()
        stretch = uniform(image, -self.stretch, self.stretch).exp()
        mass = label.sum((2, 3), keepdim=True) + 1e-3
        centre_x, centre_y = (
            (label * axis).sum((2, 3), keepdim=True) / mass * (1 - view).clamp(min=0)
            + uniform(image, -self.shift, self.shift) * view
            for axis in (x, y)
        )
        x, y = x * view * stretch, y * view / stretch
        grid = torch.stack(
            [x * angle.cos() - y * angle.sin() + centre_x, x * angle.sin() + y * angle.cos() + centre_y], -1
        )[:, 0]
        both = F.grid_sample(torch.cat([image, label], 1), grid, padding_mode="reflection", align_corners=True)
        return both[:, :-1], both[:, -1:]


class RandColour(Step):
    """Another lamp and camera: exposure, white balance, saturation, contrast, gamma and uneven light."""

    def __init__(self, prob: float = 1.0, strength: float = 1.0) -> None:
        super().__init__(prob)
        self.strength = strength

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        def factor(spread: float, channels: int = 1) -> Tensor:
            return (uniform(image, -spread, spread, channels) * self.strength).exp()

        x, y = frame(image)
        image = torch.lerp(image.mean(1, keepdim=True), image, factor(0.4))
        image = torch.lerp(image.mean((2, 3), keepdim=True), image, factor(0.35))
        light = 1 + (factor(0.15) - 1) * x + (factor(0.15) - 1) * y + (factor(0.12) - 1.05) * (x * x + y * y)
        image = image * (light * factor(0.25)) * factor(0.13, image.shape[1])
        return (image.clamp(min=1e-4).log() * factor(0.3)).exp(), label


class RandFocus(Step):
    """From blurred to sharpened, with sensor noise."""

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        sigma = 0.7 + 1.3 * torch.rand(()).item()
        image = torch.lerp(image, blur(image, sigma), uniform(image, -0.8, 1.4).clamp(max=1))
        return image + torch.randn_like(image[:, :1]) * uniform(image, 0, 0.02), label


def blur(image: Tensor, sigma: float) -> Tensor:
    radius, channels = math.ceil(2.5 * sigma), image.shape[1]
    kernel = (-0.5 * (torch.arange(-radius, radius + 1, device=image.device) / sigma).square()).softmax(0)
    image = F.pad(image, (radius,) * 4, mode="replicate")
    image = F.conv2d(image, kernel.view(1, 1, 1, -1).expand(channels, -1, -1, -1), groups=channels)
    return F.conv2d(image, kernel.view(1, 1, -1, 1).expand(channels, -1, -1, -1), groups=channels)
