"""The last stage of every training run: outline bias, expected quality, lesion presence and EICA's rule."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from custom_nets.analysis.calibration import OutlineFit, PresenceFit
from custom_nets.analysis.eica import derive_rule, faded
from custom_nets.analysis.model_info import ModelInfo
from custom_nets.analysis.outlines import Outlines, jaccard
from custom_nets.analysis.quality import UNCALIBRATED, fit_quality, quality_features
from custom_nets.analysis.style_fitting import Example, mostly_single_lesions, unbiased_shift
from custom_nets.data.cache import Reduced, reduce_cases
from custom_nets.data.duplicates import find_duplicates
from custom_nets.data.layouts import find_cases
from custom_nets.data.leaks import without_leaks
from custom_nets.data.splits import assign_splits
from custom_nets.files import PathLike
from custom_nets.networks.base import LesionNetwork
from custom_nets.networks.heads import PresenceHead
from custom_nets.workflows import presence
from custom_nets.workflows.augmentation import RandFlips
from custom_nets.workflows.datasets import LabelledPhotos
from custom_nets.workflows.steps import AllOutputsInferer, network_input

logger = logging.getLogger(__name__)

MOST_VALIDATION_PHOTOS = 400
FEWEST_VALIDATION_PHOTOS = 10


def extra_skin(folder: PathLike, size: tuple[int, int]) -> tuple[list[Reduced], list[Reduced]]:
    """The half of `extra_skin_dir` that the presence head trains on, and the half that is left to test it."""
    cases = assign_splits([replace(case, split=None) for case in find_cases(Path(folder))], 0, 0.5)
    reduced = reduce_cases(cases, size)
    return [r for r in reduced if r.case.split == "train"], [r for r in reduced if r.case.split != "train"]


class Calibrator:
    """Fits what it has enough photos for, and keeps the parent bundle's calibration, if any, for the rest.

    Args:
        scaling, dtype, seed: as in training.
        extra_skin_dir: labelled photos at full size, for sharp crops of healthy skin when the data set is reduced.
        fit_presence: false skips the presence head, which takes most of this stage's time.
    """

    def __init__(
        self,
        scaling: str,
        dtype: torch.dtype = torch.float32,
        seed: int = 0,
        extra_skin_dir: PathLike | None = None,
        fit_presence: bool = True,
    ) -> None:
        self.scaling, self.dtype, self.seed, self.fit_presence = scaling, dtype, seed, fit_presence
        self.extra_skin_dir = extra_skin_dir

    @torch.no_grad()
    def fit(
        self, network: nn.Module, info: ModelInfo, training: LabelledPhotos, validation: LabelledPhotos
    ) -> tuple[ModelInfo, list[str]]:
        """Also adjusts the network's outline bias and presence head. Returns sentences for the model card."""
        logger.info("Calibrating.")
        torch.manual_seed(self.seed)
        self.network = network.eval()
        lesions = (index for index, reduced in enumerate(validation.reduced) if reduced.pixels()[3].max() > 127)
        pixels = validation.pixels(islice(lesions, MOST_VALIDATION_PHOTOS)) / 255
        single = mostly_single_lesions(training.pixels(range(min(len(training), 1000)))[:, 3].numpy() > 127)
        fits = replace(info.calibration, outline=OutlineFit(single_lesion=single))
        findings = []

        if len(pixels) >= FEWEST_VALIDATION_PHOTOS:
            if isinstance(network, LesionNetwork):
                network.head.shift(unbiased_shift(self._examples(pixels)[0], fits.outline))
            mirrored = torch.cat(RandFlips()(pixels[:, :3], pixels[:, 3:]), 1)
            both = torch.cat([pixels, mirrored])
            examples, branches = self._examples(both)
            outlines = [Outlines(example.outlines, fits.outline, 1.0) for example in examples]
            scores = np.array([jaccard(o.middle > 0, e.truth) for o, e in zip(outlines, examples, strict=True)])
            features = np.stack([quality_features(o, e.outlines) for o, e in zip(outlines, examples, strict=True)])
            fits = replace(fits, quality=fit_quality(features, scores, fits.quality or UNCALIBRATED))
            if branches is not None:
                fainter = torch.from_numpy(faded(both[:, :3].numpy(), both[:, 3].numpy() > 0.5))
                fits = replace(
                    fits, eica=derive_rule(branches, self._run(fainter)["orders"].cpu().numpy(), info.orders)
                )
            findings.append(
                f"Validation Jaccard, mean per image at the network's size: {scores[: len(pixels)].mean():.4f}."
            )
        else:
            findings.append(
                f"The outline was not calibrated: that takes {FEWEST_VALIDATION_PHOTOS} validation lesions."
            )

        head = network.presence if isinstance(network, LesionNetwork) else None
        if head is not None and self.fit_presence and len(pixels) and len(training) >= presence.FEWEST_PHOTOS:
            fits = replace(fits, presence=self._fit_presence(head, training, validation) or fits.presence)
        elif head is not None and fits.presence and len(pixels):  # Fine-tuning has moved the features under the head.
            lowest = float(self._run(pixels[:, :3])["presence"].min())
            fits = replace(
                fits, presence=replace(fits.presence, clear_below=min(fits.presence.clear_below, lowest - 1))
            )
        findings.append(
            "Healthy skin gets an empty mask, by a head trained on model-labelled crops from beside the lesions."
            if fits.presence
            else "No presence head was fitted, so healthy skin may get an outline."
        )
        for finding in findings:
            logger.info(finding)
        return replace(info, calibration=fits), findings

    def _fit_presence(
        self, head: PresenceHead, training: LabelledPhotos, validation: LabelledPhotos
    ) -> PresenceFit | None:
        random = np.random.default_rng(self.seed)
        seen, unseen = (presence.PresenceExamples(self._describe, random, flag) for flag in (True, False))
        photos = _sample(training.reduced, presence.MOST_PHOTOS, random)
        reserved: set[Reduced] = set()
        if self.extra_skin_dir is not None:
            extra, for_testing = extra_skin(self.extra_skin_dir, training.size)
            reserved = {photos[index] for _, index in find_duplicates(for_testing, photos)}
            seen.add(without_leaks(extra, training.held_out), copies=8)
        seen.add(photos, max(1, 400 // len(photos)), crops_from=lambda reduced: reduced not in reserved)
        if sum(map(len, seen.healthy)) < presence.FEWEST_PHOTOS or not seen.lesions:
            return None
        presence.fit_head(head, seen)
        unseen.add(_sample(validation.reduced, MOST_VALIDATION_PHOTOS, random), copies=2)
        return presence.choose_thresholds(head, unseen) if unseen.lesions else None

    def _describe(self, images: Tensor) -> Tensor:
        return self._run(images, self.dtype)["pooled"]

    def _examples(self, pixels: Tensor) -> tuple[list[Example], np.ndarray | None]:
        outputs = {key: value.cpu().numpy() for key, value in self._run(pixels[:, :3]).items()}
        truths = pixels[:, 3].numpy() > 0.5
        return [Example(*pair) for pair in zip(outputs["outlines"], truths, strict=True)], outputs.get("orders")

    def _run(self, images: Tensor, dtype: torch.dtype = torch.float32) -> dict[str, Tensor]:
        device, infer = next(self.network.parameters()).device, AllOutputsInferer(dtype)
        batches = [infer(network_input(batch.to(device), self.scaling), self.network) for batch in images.split(16)]
        return {key: torch.cat([batch[key].float() for batch in batches]) for key in batches[0]}


def _sample(photos: Sequence[Reduced], most: int, random: np.random.Generator) -> list[Reduced]:
    return [photos[index] for index in random.permutation(len(photos))[:most].tolist()]
