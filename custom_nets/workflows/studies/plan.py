"""A study file, and the splits that it asks for. `docs/papers.md` describes the format."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from typing import Any

import yaml

from custom_nets.data.layouts import Case
from custom_nets.data.splits import SPLITS, assign_splits, shuffled_lesions
from custom_nets.errors import InputError
from custom_nets.networks.bundle import SHIPPED


@dataclass(frozen=True)
class Variant:
    name: str
    train_on: str
    bundle: str = "skinformer"
    preset: str = "default"
    settings: dict[str, Any] = field(default_factory=dict)  # Overrides of train.yaml.

    def __post_init__(self) -> None:
        if self.bundle not in SHIPPED or self.preset not in ("default", "paper"):
            raise InputError(f"In {self.name!r}, `bundle` is one of {SHIPPED} and `preset` is default or paper.")


@dataclass(frozen=True)
class Study:
    variants: list[Variant]
    title: str = ""
    seeds: Sequence[int] = (0,)
    folds: int | None = None  # Cross-validates on the training split,
    cut: Sequence[int] | None = None  # or cuts it into this many to train, validate and test.
    test_on: Sequence[str] = ("test",)  # Splits of the training data, or other data sets.
    size: int | None = None
    metrics: Sequence[str] = ("jaccard", "dice")
    table: str | None = None  # A CSV inside the training data's folder,
    by: str | None = None  # and its column whose groups get rows of their own.


def read_study(path: Path, max_epochs: int | None = None) -> Study:
    try:
        stored = dict(yaml.safe_load(path.read_bytes()))
        shared = {key: stored.pop(key) for key in ("train_on", "bundle", "preset") if key in stored}
        common, budget = stored.pop("settings", {}), {"max_epochs": max_epochs} if max_epochs else {}
        variants = [
            Variant(str(name), **(shared | own | {"settings": common | own.get("settings", {}) | budget}))
            for name, own in ((name, own or {}) for name, own in stored.pop("variants").items())
        ]
        study = Study(variants, **stored)
    except (yaml.YAMLError, TypeError, ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is not a study: {' '.join(str(error).split())}") from None
    if not variants or (study.folds and study.cut) or study.folds == 1 or len(study.cut or SPLITS) != 3:
        raise InputError(f"{path} needs a variant, and takes either two or more `folds` or a `cut` of three counts.")
    return study


def planned_splits(study: Study, cases: Sequence[Case]) -> list[list[Case]]:
    """A split for each fold. They do not depend on the seed, so that every variant and seed sees the same photos."""
    if not (study.folds or study.cut):
        return [assign_splits(cases, 0, 0.15)]
    lesions = shuffled_lesions([case for case in cases if case.split in (None, "train")], seed=0)
    if study.folds:
        folds = [
            [
                replace(case, split="test" if i % study.folds == fold else "train")
                for i, each in enumerate(lesions)
                for case in each
            ]
            for fold in range(study.folds)
        ]
        return [assign_splits(fold, 0, 0.1) for fold in folds]
    ends, cut = list(accumulate(study.cut or ())), list[Case]()
    if ends[-1] > (available := sum(map(len, lesions))):
        raise InputError(f"The cut needs {ends[-1]} training photos, and the data set has {available}.")
    for lesion in lesions:
        split = next((split for split, end in zip(SPLITS, ends, strict=True) if len(cut) < end), None)
        cut += [replace(case, split=split) for case in lesion if split]
    return [cut]
