"""Fitting the presence head on frozen features, so that healthy skin never changes a mask or EICA."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from custom_nets.analysis.calibration import PresenceFit
from custom_nets.data.cache import Reduced
from custom_nets.data.healthy_skin import SIDES, healthy_crops, mirror_tiled
from custom_nets.imaging.photos import read_photo
from custom_nets.networks.heads import PresenceHead
from custom_nets.workflows.artefacts import RandDarkCorners, RandHair, RandInk, RandRuler
from custom_nets.workflows.augmentation import Augment, RandColour, RandFlips, RandFocus, RandWarp

type Describe = Callable[[Tensor], Tensor]  # Images from 0 to 1, to their pooled features.

CHUNK = 32
MOST_PHOTOS = 2000
FEWEST_PHOTOS = 40
STEPS = 1500
HEALTHY_CLEARED = 0.96
MOST_LESIONS_LOST = 0.005
FOR_VALIDATION = Augment([RandFlips()])
FOR_TRAINING = Augment(
    [
        RandFlips(),
        RandWarp(0.4, zoom=(0.8, 1.6)),
        RandInk(0.1),
        RandHair(0.15),
        RandRuler(0.15),
        RandDarkCorners(0.2),
        RandColour(0.5),
        RandFocus(0.3),
    ]
)


class PresenceExamples:
    """Pooled features of lesions and of healthy skin, each both sharp and blurred, so that blur says nothing."""

    def __init__(self, describe: Describe, random: np.random.Generator, for_training: bool) -> None:
        self.describe, self.random, self.for_training = describe, random, for_training
        self.lesions: list[Tensor] = []
        self.healthy: list[Tensor] = []

    def add(
        self, photos: Sequence[Reduced], copies: int = 1, crops_from: Callable[[Reduced], bool] | None = None
    ) -> None:
        for start in range(0, len(photos), CHUNK):
            chunk = photos[start : start + CHUNK]
            pixels = torch.from_numpy(np.stack([reduced.pixels() for reduced in chunk])) / 255
            has_lesion = pixels[:, 3].amax((1, 2)) > 0.5
            for _ in range(copies):
                for into, chosen in ((self.lesions, pixels[has_lesion]), (self.healthy, pixels[~has_lesion])):
                    if len(chosen):
                        into += [self._altered(chosen), self._altered(self._blurred(chosen))]
            crops = [crop for r in chunk if not crops_from or crops_from(r) for crop in self._crops(r, pixels, copies)]
            for batch in torch.stack(crops).split(CHUNK) if crops else ():
                self.healthy.append(self._altered(F.pad(batch / 255, (0, 0, 0, 0, 0, 1))))

    def _crops(self, reduced: Reduced, like: Tensor, copies: int) -> list[Tensor]:
        height, width = like.shape[-2:]
        crops = healthy_crops(reduced, 2 * copies, self.random)
        for index, crop in enumerate(crops):
            if self.for_training and index % 2 and crop.height < height:  # Tiles are too easy to validate on.
                crops[index] = mirror_tiled(crop, round(crop.width * height / crop.height), height)
        return [torch.from_numpy(read_photo(crop, (height, width)).pixels) for crop in crops]

    def _blurred(self, pixels: Tensor) -> Tensor:
        """As blurred as an enlarged crop, or a very small photo."""
        small = (
            F.interpolate(one[None], scale_factor=self.random.uniform(SIDES[0], 0.7), mode="bilinear", antialias=True)
            for one in pixels
        )
        return torch.cat([F.interpolate(one, pixels.shape[-2:], mode="bilinear") for one in small])

    def _altered(self, pixels: Tensor) -> Tensor:
        alter = FOR_TRAINING if self.for_training else FOR_VALIDATION
        return self.describe(alter(pixels[:, :3], pixels[:, 3:])[0])


def fit_head(head: PresenceHead, examples: PresenceExamples) -> None:
    """On balanced batches, in which a lesion weighs three times what healthy skin does."""
    lesions, healthy = torch.cat(examples.lesions), torch.cat(examples.healthy)
    head.train().requires_grad_(True)
    optimizer = torch.optim.AdamW(head.parameters(), 2e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    truth = (torch.arange(128, device=lesions.device) < 64).float()
    with torch.enable_grad():
        for _ in range(STEPS):
            batch = torch.cat([features[torch.randint(len(features), (64,))] for features in (lesions, healthy)])
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(head(batch), truth, 1 + 2 * truth).backward()
            optimizer.step()
            schedule.step()
    head.eval().requires_grad_(False)


def choose_thresholds(head: PresenceHead, validation: PresenceExamples) -> PresenceFit:
    """Losing a lesion is worse than outlining skin: clear no more skin than needed, and less if lesions would go."""
    lesions, healthy = (
        head(torch.cat(features)).cpu().numpy() if features else np.zeros(1)
        for features in (validation.lesions, validation.healthy)
    )
    clear_below = min(np.quantile(healthy, HEALTHY_CLEARED), np.quantile(lesions, MOST_LESIONS_LOST), -1)
    return PresenceFit(round(float(clear_below), 3), doubt_below=1.0)
