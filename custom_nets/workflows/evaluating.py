"""The `evaluation` config's data and handler: the same scores and files as `dermseg score`."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from ignite.engine import Engine, Events
from monai.metrics import IterationMetric

from custom_nets.analysis.familiarity import TrainingPhotos
from custom_nets.data.layouts import Case, find_cases
from custom_nets.data.outputs import claim_output
from custom_nets.data.splits import SPLITS, apply_split_file, read_split
from custom_nets.errors import InputError
from custom_nets.evaluation.cases import ScoredCase, at_size, score_case
from custom_nets.evaluation.summary import summarise
from custom_nets.files import PathLike
from custom_nets.imaging.geometry import bounding_box
from custom_nets.imaging.masks import read_truth
from custom_nets.imaging.photos import read_photo
from custom_nets.networks.bundle import Bundle
from custom_nets.parallel import each_or_stop
from custom_nets.reports.score_page import score_lines, write_scores
from custom_nets.reports.scoring import user_groups, with_card
from custom_nets.workflows.hardware import gather, on_first_process, rank

logger = logging.getLogger(__name__)


def evaluation_cases(
    bundle_root: PathLike, dataset_dir: PathLike | None, split: str = "auto", split_file: PathLike | None = None
) -> list[Case]:
    """`auto` is the test split, else the validation split, else every photo.

    Where the data set is the one that this run split by itself, the run's `split.json` gives the splits.
    """
    if dataset_dir is None:
        return []
    cases, saved = find_cases(Path(dataset_dir)), Path(bundle_root, "split.json")
    if split_file is None and saved.is_file() and not any(case.split == "validation" for case in cases):
        names = {name for names in read_split(saved).values() for name in names}
        split_file = (
            saved if names <= {case.name for case in cases} and _trained_here(bundle_root, cases, saved) else None
        )
    if split_file is not None and split != "all":
        cases = apply_split_file(cases, Path(split_file))
    if split == "auto":
        split = next((name for name in ("test", "validation") if any(case.split == name for case in cases)), "all")
    chosen = [case for case in cases if split in ("all", case.split)]
    if not chosen:
        raise InputError(f"{dataset_dir} has no {split!r} photos. `split` is auto, all or one of {', '.join(SPLITS)}.")
    logger.info("Evaluating %d photos (split: %s).", len(chosen), split)
    return chosen


def _trained_here(bundle_root: PathLike, cases: Sequence[Case], saved: Path) -> bool:
    """Another folder may use the same names, so the pictures decide."""
    info, name = Bundle.find(bundle_root).info, read_split(saved)["train"][0]
    photo = read_photo(next(case.photo for case in cases if case.name == name), info.input_size)
    return TrainingPhotos(info).include(name, photo)


class ScoreWriter:
    """Scores each photo at its own size, or at `size`, and writes `cases.csv`, `summary.json` and the page.

    `metrics` adds a column for each of these MONAI metrics. They see both masks cropped to what either covers.
    Where a mask is empty, and they may not be finite, a column named like `monai_hd95` takes our `hd95`.
    """

    def __init__(
        self,
        bundle_root: PathLike,
        cases: Sequence[Case],
        output_dir: PathLike,
        outline: str = "standard",
        size: int | None = None,
        table_file: PathLike | None = None,
        report: bool = True,
        metrics: Mapping[str, IterationMetric] | None = None,
    ) -> None:
        self.bundle, self.cases, self.folder = Bundle.find(bundle_root), cases, Path(output_dir)
        self.size, self.report, self.metrics = size, report, metrics or {}
        self.groups = user_groups([case.name for case in cases], [Path(table_file)] if table_file else [], ())
        self._settings: dict[str, Any] = {
            "the command": "evaluation",
            "the model": self.bundle.digest,
            "outline": outline,
            "size": size,
        }
        self._settings |= {"the photos": [len(cases), *(case.photo.resolve() for case in cases[:1])], "report": report}
        self._training = TrainingPhotos(self.bundle.info)
        self._scored: list[ScoredCase] = []
        self._held = ExitStack()

    def open(self) -> None:
        """Claims the output folder. Until then nothing is touched, as MONAI's checks build every component."""
        if not self.cases:
            raise InputError("Pass --dataset_dir, a folder with images/ and masks/, or a public data set.")
        on_first_process(lambda: self._held.enter_context(claim_output(self.folder, self._settings)))

    def pending(self) -> list[dict[str, Any]]:
        return [{"image": str(case.photo), "label": str(case.mask), "name": case.name} for case in self.cases]

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)

    def _add(self, engine: Any) -> None:
        self._scored += each_or_stop(self._score, engine.state.output)

    def _score(self, item: dict[str, Any]) -> ScoredCase:
        if "error" in item:
            raise item["error"]
        photo, prediction = item["photo"], item["segmentation"].mask
        truth = read_truth(Path(item["label"]), photo)
        case = score_case(item["name"], prediction, truth, photo, self.size, photo.spacing_mm)
        case.groups |= self.groups[case.name]
        case.trained_on = self._training.include(case.name, photo)
        if self.metrics and case.predicted and case.true:
            pair = np.stack([at_size(mask, self.size) for mask in (prediction, truth)])
            cropped = torch.from_numpy(pair[:, None, None, *bounding_box(pair.any(0), margin=1)].copy())
            # Without the running buffer of the cumulative call, so that threads can share a metric.
            values = {name: IterationMetric.__call__(metric, *cropped) for name, metric in self.metrics.items()}
            case.scores |= {name: float(torch.as_tensor(value).mean()) for name, value in values.items()}
        else:
            ours = {name: name.removeprefix("monai_") for name in self.metrics}
            case.scores |= {name: case.scores[key] for name, key in ours.items() if key in case.scores}
        return with_card(case, self.folder, photo, prediction, truth) if self.report else case

    def finish(self) -> None:
        with self._held:
            scored = {case.name: case for part in gather(self._scored) for case in part}
            if rank() == 0:
                cases = [scored[case.name] for case in self.cases]
                summary = summarise(cases, self.size)
                write_scores(self.folder, cases, summary, self.report)
                logger.info("\n".join(score_lines(summary)))
