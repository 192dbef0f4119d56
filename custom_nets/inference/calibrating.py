"""`dermseg calibrate`: a bundle whose outline follows a clinic's own masks."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from custom_nets.analysis.style_fitting import Example, StyleResult, fit_style
from custom_nets.data.layouts import Case, find_cases
from custom_nets.data.splits import shuffled_lesions
from custom_nets.errors import InputError
from custom_nets.files import PathLike, require_new_folder
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.masks import read_truth
from custom_nets.inference.segmenter import Segmenter
from custom_nets.networks.bundle import CARD, Bundle
from custom_nets.parallel import each_or_stop

FEWEST_MASKS, MOST_MASKS = 5, 200


def calibrate(model: PathLike, labelled: Path, target: Path) -> tuple[StyleResult, int]:
    """Writes the bundle. Returns the fit with its cross-validated score, and the number of masks behind it."""
    require_new_folder(target)
    bundle = Bundle.find(model)
    # One photo a lesion: a second would make the cross-validation optimistic.
    cases = [lesion[0] for lesion in shuffled_lesions(find_cases(labelled), seed=0)[:MOST_MASKS]]
    segmenter = Segmenter(bundle.root, threads=1)

    def example(case: Case) -> Example:
        result = segmenter(case.photo)
        truth = reduce_mask(read_truth(case.mask, result.photo), bundle.info.input_size) > 127
        return Example(result.outputs["outlines"], truth, result.photo.size[1] / result.photo.size[0])

    examples = [found for found in each_or_stop(example, cases, "Reading photos") if np.any(found.truth)]
    if len(examples) < FEWEST_MASKS:
        raise InputError(
            f"{labelled} has {len(examples)} masks of lesions. Give about 20, and {FEWEST_MASKS} at least."
        )
    result = fit_style(examples, bundle.info.calibration.outline)
    card = (bundle.root / CARD).read_text(encoding="utf-8")
    if result.changed:
        card = (
            f"> The outline was fitted to {len(examples)} masks: cross-validated Dice {result.dice_before:.3f} "
            f"before and {result.dice_after:.3f} after. The figures below are of the original bundle.\n\n{card}"
        )
    info = replace(bundle.info, calibration=replace(bundle.info.calibration, outline=result.fit))
    bundle.derive(target, info, bundle.weights.read_bytes(), card)
    return result, len(examples)
