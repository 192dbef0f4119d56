"""A labelled data set as it was downloaded: its cases, their official splits and their lesions."""

import filecmp
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from custom_nets.data.discovery import OUTPUT_MARKER, Picture, find_pictures, walk
from custom_nets.data.pairing import Pairing, pair_by_name, unique_names
from custom_nets.data.tables import photo_key, read_table
from custom_nets.errors import InputError, listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Case:
    name: str
    photo: Path
    mask: Path
    split: str | None = None  # train, validation or test, where the layout says.
    lesion: str | None = None  # Shared by several photos of one lesion.


def find_cases(root: Path, unlabelled_ok: bool = False) -> list[Case]:
    """Every photo under `root` with its mask. Stops, with the files named, if any cannot be paired."""
    pairing = pair_folder(root)
    if not (pairing.pairs or pairing.missing or pairing.ambiguous):
        raise InputError(f"No photos were found in {root}. It should hold images/ and masks/, or a public data set.")
    if pairing.ambiguous:
        names = listed(picture.relative for picture in pairing.ambiguous)
        raise InputError(f"In {root}, these photos fit several masks or share one; give each its own name: {names}.")
    # The challenges publish some test photos without their masks; a MONAI Label folder is labelled bit by bit.
    unlabelled_ok = unlabelled_ok or (root / "labels" / "final").is_dir()
    labelled_test = any(photo.split == "test" for photo, _ in pairing.pairs)
    missing = [photo for photo in pairing.missing if not unlabelled_ok and (labelled_test or photo.split != "test")]
    if missing or not pairing.pairs:
        names = listed(photo.relative for photo in missing or pairing.missing)
        advice = "Masks go in masks/, named like their photos."
        if (root / OUTPUT_MARKER).is_dir():
            advice = "dermseg wrote its masks/, so they are not taken as truth. If you checked them, rename it labels/."
        raise InputError(f"In {root}, no mask was found for: {names}. {advice}")
    if pairing.missing:
        logger.info("Passing over %d photos that have no masks.", len(pairing.missing))
    return cases_of(root, pairing)


def pair_folder(root: Path) -> Pairing:
    pictures = _without_copies(find_pictures(root))
    return pair_by_name([p for p in pictures if not p.is_mask], [p for p in pictures if p.is_mask])


def cases_of(root: Path, pairing: Pairing) -> list[Case]:
    names = unique_names([photo for photo, _ in pairing.pairs])
    lesions = _lesion_ids(root, names)
    return [
        Case(name, photo.path, mask.path, photo.split or mask.split, lesions.get(photo_key(name)))
        for name, (photo, mask) in zip(names, pairing.pairs, strict=True)
    ]


def _without_copies(pictures: Sequence[Picture]) -> list[Picture]:
    """Some downloads hold a folder twice, in two letter cases or inside itself."""
    kept: dict[object, list[Picture]] = {}
    for picture in pictures:
        twins = kept.setdefault((picture.path.name, tuple(dict.fromkeys(picture.context))), [])
        if not any(t.is_mask == picture.is_mask and filecmp.cmp(t.path, picture.path, shallow=False) for t in twins):
            twins.append(picture)
    return [picture for twins in kept.values() for picture in twins]


def _lesion_ids(root: Path, names: Sequence[str]) -> dict[str, str]:
    lesions: dict[str, str] = {}
    for path in walk(root):
        is_table = path.suffix.lower() in (".csv", ".tsv", ".tab") or path.name.lower().endswith("metadata")
        if is_table and b"lesion_id" in path.read_bytes()[:4096].lower().replace(b"\0", b""):
            lesions |= {key: row["lesion_id"] for key, row in read_table(path, names).items() if row.get("lesion_id")}
    return lesions
