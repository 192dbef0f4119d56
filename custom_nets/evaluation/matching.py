"""Which prediction goes with which truth."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from custom_nets.data.discovery import OUTPUT_MARKER, Picture, find_pictures
from custom_nets.data.layouts import pair_folder
from custom_nets.data.pairing import Pairing, pair_by_name, unique_names
from custom_nets.errors import InputError, listed


@dataclass(frozen=True)
class Truth:
    name: str
    named_by: Picture  # The photo where there is one, else the mask.
    mask: Path
    photo: Path | None
    split: str | None


def find_truths(root: Path) -> list[Truth]:
    """From a folder of masks, or from any layout that training takes."""
    pairing = pair_folder(root) if not (root / OUTPUT_MARKER).is_dir() else Pairing([], [], [], [])
    _refuse_ambiguous(pairing, root)
    loose = pairing.unused if pairing.pairs or pairing.unused else find_masks(root)
    found = [*pairing.pairs, *((mask, mask) for mask in loose)]
    if not found:
        raise InputError(f"No masks were found in {root}.")
    names = unique_names([named_by for named_by, _ in found])
    return [
        Truth(name, named_by, mask.path, None if named_by is mask else named_by.path, named_by.split or mask.split)
        for name, (named_by, mask) in zip(names, found, strict=True)
    ]


def find_masks(root: Path) -> list[Picture]:
    """Every picture in a folder of masks, or the masks in an output folder of ours."""
    ours = (root / OUTPUT_MARKER).is_dir() and (root / "masks").is_dir()
    return [replace(picture, is_mask=True) for picture in find_pictures(root / "masks" if ours else root)]


def match_predictions(wanting: Sequence[Picture], root: Path) -> tuple[dict[Picture, Path], list[Picture]]:
    """The predictions in `root` by the picture that each is for, and those that are for none."""
    pairing = pair_by_name(wanting, find_masks(root))
    _refuse_ambiguous(pairing, root)
    return {picture: mask.path for picture, mask in pairing.pairs}, pairing.unused


def _refuse_ambiguous(pairing: Pairing, root: Path) -> None:
    if pairing.ambiguous:
        names = listed(picture.relative for picture in pairing.ambiguous)
        raise InputError(f"In {root}, cannot tell which mask is for: {names}. Give each its own name.")
