"""One photo's result. Every interface builds it here, from the same photo and the same network outputs."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from custom_nets.analysis.eica import finds_lesion
from custom_nets.analysis.measurements import Measurements, measure
from custom_nets.analysis.model_info import ModelInfo
from custom_nets.analysis.outlines import Outlines, sigmoid
from custom_nets.analysis.quality import UNCALIBRATED, expected_jaccard, quality_features
from custom_nets.errors import InputError
from custom_nets.imaging.geometry import enlarge_logits, enlarge_mask
from custom_nets.imaging.photos import Photo

NO_LESION = -20.0
SECOND_LESION_SHARE = 0.25
SMALLEST_SIDE = 96
LONGEST_ASPECT = 2.5


class Segmentation:
    """The full-size maps and the measurements are worked out when first asked for.

    Attributes:
        lesion: whether there is one. If not, the mask is empty.
        expected_jaccard: of the standard outline with an expert's, from 0 to 1. None without a lesion.
        review_reasons: why a person should look at this photo; empty if there is no reason.
        eica: EICA's own answer, for MHA-UNet; else None. It never changes the mask.
        outputs: the network's raw outputs for this photo.
    """

    def __init__(
        self, photo: Photo, outputs: Mapping[str, np.ndarray], info: ModelInfo, outline: str = "standard"
    ) -> None:
        if not np.isfinite(outputs["outlines"]).all():
            raise InputError("The network's output is not finite: its weights are damaged.")
        self.photo, self.outputs, self.info, self.outline = photo, outputs, info, outline
        fits = info.calibration
        presence = float(outputs["presence"]) if fits.presence and "presence" in outputs else None
        self._cleared = bool(fits.presence and presence is not None and presence < fits.presence.clear_below)
        doubtful = bool(fits.presence and presence is not None and presence < fits.presence.doubt_below)
        aspect = photo.size[1] / photo.size[0]
        self._outlines = Outlines(outputs["outlines"], fits.outline, aspect, surely_a_lesion=presence is not None)

        self.logits = self.logits_of(outline)
        self.lesion = bool(not self._cleared and self._outlines.middle.max() > 0)
        self.eica = finds_lesion(outputs["orders"], info.orders, fits.eica) if fits.eica else None
        quality = fits.quality or UNCALIBRATED
        self.expected_jaccard = (
            expected_jaccard(quality_features(self._outlines, outputs["outlines"]), quality) if self.lesion else None
        )
        reasons = {
            "may be healthy skin": self.lesion and doubtful,
            "uncertain outline": self.lesion and (self.expected_jaccard or 0) < quality.review_below,
            "too faint for this outline": self.lesion and (self._outlines.faint or self.logits.max() <= 0),
            "may hold a second lesion": self.lesion
            and fits.outline.single_lesion
            and self._outlines.runner_up > SECOND_LESION_SHARE,
            "no colour": bool(np.ptp(photo.pixels[:, ::4, ::4], axis=0).max() <= 3),
            "very small photo": min(photo.size) < SMALLEST_SIDE,
            "very wide photo": max(aspect, 1 / aspect) > LONGEST_ASPECT,
        }
        self.review_reasons = tuple(reason for reason, holds in reasons.items() if holds)

    @property
    def review(self) -> bool:
        return bool(self.review_reasons)

    @cached_property
    def mask(self) -> np.ndarray:
        """bool, (height, width), upright at the photo's own size."""
        return enlarge_mask(self.logits, self.photo.size)

    @cached_property
    def probability(self) -> np.ndarray:
        """float32, (height, width): the soft map, above one half where the mask is."""
        return sigmoid(enlarge_logits(self.logits, self.photo.size))

    @cached_property
    def measurements(self) -> Measurements:
        return measure(self.photo, self.logits)

    def mask_of(self, outline: str) -> np.ndarray:
        """The `tight`, `standard` or `generous` mask, from the same pass through the network."""
        return enlarge_mask(self.logits_of(outline), self.photo.size)

    def logits_of(self, outline: str) -> np.ndarray:
        """An outline at the network's size, positive inside."""
        logits = self._outlines.logits(outline)
        return np.full_like(logits, NO_LESION) if self._cleared else logits

    def __repr__(self) -> str:
        shown = ("lesion", "expected_jaccard", "review_reasons", "eica")
        return f"Segmentation({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"
