"""Rounds of fine-tuning on a studies folder's labels, and which weights are served. MONAI Label is not needed here."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from custom_nets.analysis.outlines import jaccard
from custom_nets.data.layouts import Case
from custom_nets.data.splits import assign_splits, read_split, shuffled_lesions, write_split
from custom_nets.errors import InputError
from custom_nets.files import check_format, read_json, write_json
from custom_nets.imaging.masks import read_truth
from custom_nets.inference.segmenter import Segmenter
from custom_nets.networks.bundle import METADATA, Bundle
from custom_nets.parallel import each_or_stop
from custom_nets.workflows.launching import run_bundle

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1
FEWEST_LABELS = 4
HELD_OUT_ONE_IN = 4


class Rounds:
    """One model's rounds, each a bundle in `folder`. The shipped weights are only ever read."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder

    @property
    def state(self) -> dict[str, Any]:
        """`served` and `pending` are rounds' folder names or None; `history` has each finished round's scores."""
        path = self.folder / "rounds.json"
        if not path.exists():
            return {"format_version": FORMAT_VERSION, "served": None, "pending": None, "history": []}
        stored = read_json(path)
        check_format(stored, FORMAT_VERSION, path)
        return stored

    @property
    def served(self) -> Bundle:
        served = self.state["served"]
        return Bundle(self.folder / served / "bundle") if served else Bundle.find(self.name)

    def train(self, cases: Sequence[Case], max_epochs: int, resume: bool = False) -> dict[str, Any]:
        """Runs a new round, or with `resume` only the one that was cut short. Returns its scores."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            if not resume:
                self._begin(cases, max_epochs)
            return self._finish(self.state["pending"]) if self.state["pending"] else {}

    def _begin(self, cases: Sequence[Case], max_epochs: int) -> None:
        if len(cases) < FEWEST_LABELS:
            raise InputError(f"Training needs {FEWEST_LABELS} labels at least, and there are {len(cases)}.")
        name = f"round-{len(list(self.folder.glob('round-*'))) + 1:03}"
        lists: dict[str, list[dict[str, str]]] = {"train": [], "validation": [], "test": []}
        for number, case in enumerate(assign_splits(self._with_held_out(cases), seed=0, validation_fraction=0.15)):
            copy = self.folder / name / "labels" / f"{number}-{case.mask.name}"  # Labels may change while it trains.
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(case.mask, copy)
            lists[str(case.split)].append({"image": str(case.photo.absolute()), "label": str(copy.absolute())})
        write_json(self.folder / name / "settings.json", {"cases": lists, "max_epochs": max_epochs, "finetune": True})
        write_json(self.folder / "rounds.json", self.state | {"pending": name})

    def _with_held_out(self, cases: Sequence[Case]) -> list[Case]:
        """A label that is held out stays so, and one that was trained on never is: no round judges what it learnt."""
        path = self.folder / "split.json"
        splits = {name: split for split, names in read_split(path).items() for name in names} if path.exists() else {}
        for (case,) in shuffled_lesions([case for case in cases if case.name not in splits], seed=0):
            present = [splits[each.name] for each in cases if each.name in splits]
            splits[case.name] = "test" if present.count("test") * HELD_OUT_ONE_IN <= len(present) else "train"
        write_split(path, [Case(name, Path(), Path(), split) for name, split in splits.items()])
        if not any(splits[case.name] == "test" for case in cases):
            raise InputError("Every held-out label has been removed. Submit a new label before training.")
        return [replace(case, split=splits[case.name]) for case in cases]

    def _finish(self, name: str) -> dict[str, Any]:
        parent, run, settings = self.served, self.folder / name / "bundle", self.folder / name / "settings.json"
        run.mkdir(exist_ok=True)
        with FileLock(run / ".lock"):  # Waits for a training process that outlived the server before this one.
            finished = (run / METADATA).exists()
        if not finished:
            run_bundle("training", [parent.root / "configs" / "train.yaml", settings], run)
        held_out = read_json(settings)["cases"]["test"]
        before, after = (_mean_jaccard(root, held_out) for root in (parent.root, run))
        scores = {"round": name, "held_out": len(held_out), "before": before, "after": after, "served": after >= before}
        state = self.state
        served = name if scores["served"] else state["served"]
        write_json(
            self.folder / "rounds.json",
            state | {"served": served, "pending": None, "history": [*state["history"], scores]},
        )
        verdict = "are now served" if scores["served"] else "scored worse, and are not served"
        logger.info("Held-out Jaccard %.4f before and %.4f after: the new weights %s.", before, after, verdict)
        return scores


def _mean_jaccard(bundle: Path, items: Sequence[dict[str, str]]) -> float:
    segmenter = Segmenter(bundle, threads=1)

    def score(item: dict[str, str]) -> float:
        result = segmenter(item["image"])
        return jaccard(result.mask, read_truth(Path(item["label"]), result.photo))

    return float(np.mean(each_or_stop(score, items)))
