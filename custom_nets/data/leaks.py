"""Keeping what a model is judged on out of what it learns from."""

import logging
from collections.abc import Sequence

from custom_nets.data.cache import Reduced
from custom_nets.data.duplicates import find_duplicates

logger = logging.getLogger(__name__)


def without_leaks(training: Sequence[Reduced], held_out: Sequence[Reduced]) -> list[Reduced]:
    """The training cases that neither duplicate a held-out photo nor show a held-out lesion."""
    matches = dict(find_duplicates(training, held_out))
    lesions = {r.case.lesion: index for index, r in enumerate(held_out) if r.case.lesion}
    kept = []
    for index, reduced in enumerate(training):
        match = matches.get(index, lesions.get(reduced.case.lesion or ""))
        if match is None:
            kept.append(reduced)
            continue
        other, how = held_out[match].case, "duplicates" if index in matches else "shows the same lesion as"
        logger.warning("Left out of training: %s %s the %s photo %s.", reduced.case.name, how, other.split, other.name)
    return kept
