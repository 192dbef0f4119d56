"""Which cases train, which validate and which test."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from custom_nets.data.discovery import SPLIT_WORDS
from custom_nets.data.layouts import Case
from custom_nets.data.tables import photo_key, read_table
from custom_nets.errors import InputError, listed
from custom_nets.files import check_format, read_json, write_json

FORMAT_VERSION = 1
SPLITS = ("train", "validation", "test")


def shuffled_lesions(cases: Sequence[Case], seed: int) -> list[list[Case]]:
    """The cases grouped by lesion, in a seeded order that does not depend on the order or number of the others."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(f"lesion {case.lesion}" if case.lesion else f"photo {case.name}", []).append(case)
    order = sorted(groups, key=lambda key: hashlib.sha256(f"{seed} {key}".encode(errors="replace")).digest())
    return [groups[key] for key in order]


def assign_splits(cases: Sequence[Case], seed: int, validation_fraction: float) -> list[Case]:
    """Keeps the official split. Where that has no validation set, a share of the training lesions becomes one."""
    held_out: set[Case] = set()
    if not any(case.split == "validation" for case in cases):
        training = [case for case in cases if case.split in (None, "train")]
        lesions = shuffled_lesions(training, seed)
        if len(lesions) < 2:
            raise InputError(
                f"Training needs photos of two lesions at least, one to validate on; found {len(lesions)}."
            )
        for lesion in lesions[:-1]:
            held_out.update(lesion)
            if len(held_out) >= round(validation_fraction * len(training)):
                break
    return [replace(case, split="validation" if case in held_out else case.split or "train") for case in cases]


def apply_split_file(cases: Sequence[Case], path: Path) -> list[Case]:
    """The cases that a saved `split.json`, or a table with a `split` column, names, in the splits that it gives."""
    if path.suffix.lower() == ".json":
        splits = {photo_key(name): split for split, names in read_split(path).items() for name in names}
        if absent := splits.keys() - {photo_key(case.name) for case in cases}:
            raise InputError(f"{path} names photos that the data set lacks: {listed(sorted(absent))}.")
    else:
        words = {key: row.get("split", "") for key, row in read_table(path, [case.name for case in cases]).items()}
        if unknown := {repr(word) for word in words.values() if word.lower() not in SPLIT_WORDS}:
            raise InputError(f"{path} needs a `split` column of train, validation or test, not {listed(unknown)}.")
        splits = {key: SPLIT_WORDS[word.lower()] for key, word in words.items()}
        if unnamed := [case.name for case in cases if photo_key(case.name) not in splits]:
            raise InputError(f"{path} gives no split for: {listed(unnamed)}.")
    return [replace(case, split=splits[key]) for case in cases if (key := photo_key(case.name)) in splits]


def read_split(path: Path) -> dict[str, list[str]]:
    stored = read_json(path)
    check_format(stored, FORMAT_VERSION, path)
    return {split: stored.get(split, []) for split in SPLITS}


def write_split(path: Path, cases: Sequence[Case]) -> None:
    names = {split: [case.name for case in cases if case.split == split] for split in SPLITS}
    write_json(path, {"format_version": FORMAT_VERSION, **names})
