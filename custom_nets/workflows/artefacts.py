"""What else is in a dermoscopy photo, drawn on at random: hair, ink, rulers and dark corners."""

import math

import torch
from torch import Tensor

from custom_nets.workflows.augmentation import Step, frame, uniform


def _turned_frame(like: Tensor, count: int = 1) -> tuple[Tensor, Tensor]:
    """`count` randomly rotated coordinate systems per image, as channels."""
    x, y = frame(like)
    angle = uniform(like, 0, 2 * math.pi, count)
    return x * angle.cos() + y * angle.sin(), y * angle.cos() - x * angle.sin()


def _stroke(distance: Tensor, half_width: Tensor | float, softness: Tensor | float = 0.01) -> Tensor:
    return ((half_width - distance.abs()) / softness + 0.5).clamp(0, 1)


class RandHair(Step):
    """Up to a dozen curved strands, dark or fair."""

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        def each(low: float, high: float) -> Tensor:
            return uniform(image, low, high, 12)

        along, across = _turned_frame(image, 12)
        along = along + each(-0.7, 0.7)
        strands = _stroke(across + each(-0.9, 0.9) + each(-0.5, 0.5) * along * along, each(0.002, 0.009))
        strands = strands * (along.abs() < each(0.4, 1.5)) * (each(0, 1) < uniform(image, 0.2, 1)) * each(0.4, 1)
        colour = uniform(image, 0, 0.9) ** 3 + uniform(image, 0, 0.06, image.shape[1])
        return torch.lerp(image, colour, strands.amax(1, keepdim=True)), label


class RandInk(Step):
    """Dashes of a violet, blue or black skin marker around the lesion."""

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        def each(low: float, high: float) -> Tensor:
            return uniform(image, low, high, 4)

        along, across = _turned_frame(image, 4)
        distance = torch.hypot(along / each(1, 5), across - each(0.5, 1.1) + each(0, 0.8) * along * along)
        ink = (_stroke(distance, each(0.03, 0.1), each(0.02, 0.08)) * (each(0, 1) < 0.7)).amax(1, keepdim=True)
        colour = torch.cat([uniform(image, 0.15, 0.65), uniform(image, 0.15, 0.45), uniform(image, 0.55, 1)], 1)
        return torch.lerp(image, image * colour, ink * uniform(image, 0.5, 1) * (1 - label)), label


class RandRuler(Step):
    """The ticks of a scale on the contact plate."""

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        along, across = _turned_frame(image)
        across, pitch = across - uniform(image, 0.45, 0.9), uniform(image, 0.04, 0.15)
        tick = (along / pitch).round()
        length = uniform(image, 0.04, 0.1) * torch.where(tick % 5 == 0, 1.8, 1.0)
        ticks = _stroke(along - tick * pitch, uniform(image, 0.003, 0.009)) * (across > 0) * (across < length)
        ruler = torch.maximum(ticks, _stroke(across, 0.004) * (uniform(image, 0, 1) < 0.5))
        ruler = ruler * (along.abs() < uniform(image, 0.4, 1.2)) * uniform(image, 0.5, 0.95)
        return torch.lerp(image, (uniform(image, 0, 1) < 0.15).to(image.dtype), ruler), label


class RandDarkCorners(Step):
    """The round field of view of a dermatoscope. What it hides is no longer labelled."""

    def __call__(self, image: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        x, y = frame(image)
        oval = uniform(image, -0.17, 0.17).exp()
        radius = torch.hypot((x + uniform(image, -0.1, 0.1)) * oval, (y + uniform(image, -0.1, 0.1)) / oval)
        visible = _stroke(radius, uniform(image, 0.92, 1.35), uniform(image, 0.15, 0.55) ** 2)
        return torch.lerp(uniform(image, 0, 0.12).expand_as(image), image, visible), label * (visible > 0.15)
