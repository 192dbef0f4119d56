"""`dermseg score`: any model's masks against the truth, to an output folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from custom_nets.data.discovery import OUTPUT_MARKER, Picture, find_pictures
from custom_nets.data.outputs import claim_output
from custom_nets.errors import InputError, listed
from custom_nets.evaluation.cases import ScoredCase, score_case
from custom_nets.evaluation.matching import Truth, find_truths, match_predictions
from custom_nets.evaluation.subgroups import NOT_GIVEN, table_groups
from custom_nets.evaluation.summary import compare, summarise
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.masks import read_mask, read_truth
from custom_nets.imaging.photos import DEFAULT_SIZE, Photo, read_photo
from custom_nets.parallel import each_or_stop
from custom_nets.reports.page import picture
from custom_nets.reports.results import recorded_rows
from custom_nets.reports.score_page import write_scores


@dataclass(frozen=True)
class ScoreOptions:
    size: int | None = None
    split: str | None = None  # By default, every split of the truth that has a prediction.
    spacing_mm: float | None = None
    tables: tuple[Path, ...] = ()
    by: tuple[str, ...] = ()
    negatives: Path | None = None
    against: Path | None = None
    report: bool = True


def score_folders(predictions: Path, truth: Path, folder: Path, options: ScoreOptions) -> dict[str, Any]:
    """Writes `cases.csv`, `summary.json` and the page, and returns the summary."""
    truths = find_truths(truth)
    negatives = find_pictures(options.negatives) if options.negatives else []
    if options.negatives and not negatives:
        raise InputError(f"No photos were found in {options.negatives}.")
    found, unmatched = match_predictions([*(each.named_by for each in truths), *negatives], predictions)
    splits = {options.split} if options.split else {each.split for each in truths if each.named_by in found}
    truths = [each for each in truths if each.split in splits]
    if not any(each.named_by in found for each in truths):
        where = f"the {options.split} split of {truth}" if options.split else truth
        raise InputError(f"No mask in {predictions} is named like one in {where}.")
    groups = user_groups([each.name for each in truths], options.tables, options.by)

    settings = {"the command": "score", "the predictions": predictions.resolve(), "the truth": truth.resolve()}
    with claim_output(folder, settings | asdict(options)):
        cases = _score(truths, found, options, folder if options.report else None)
        source = predictions if (predictions / OUTPUT_MARKER).is_dir() else predictions.parent
        seen = {source / row["mask"]: row["trained_on"] for row in recorded_rows(source).values() if not row["error"]}
        for case, each in zip(cases, truths, strict=True):
            case.groups |= groups[case.name]
            case.trained_on = seen.get(found.get(each.named_by))
        cleared = each_or_stop(lambda p: p in found and not read_mask(found[p]).any(), negatives, "Reading negatives")
        summary = summarise(cases, options.size, cleared)
        summary["missing"] += [negative.relative.as_posix() for negative in negatives if negative not in found]
        summary["unmatched_predictions"] = [mask.relative.as_posix() for mask in unmatched]
        if options.against:
            rivals, _ = match_predictions([each.named_by for each in truths], options.against)
            if not rivals:
                raise InputError(f"No mask in {options.against} is named like one in {truth}.")
            others = _score(truths, rivals, options, None)
            summary["comparison"] = {
                "against": options.against.resolve().name,
                "missing": [case.name for case in others if case.missing],
                "differences": compare(cases, others),
            }
        write_scores(folder, cases, summary, options.report)
    return summary


def user_groups(names: Sequence[str], tables: Sequence[Path], by: Sequence[str]) -> dict[str, dict[str, str]]:
    """Each case's groups from all the tables, which may each cover other photos."""
    groups: dict[str, dict[str, str]] = {name: {} for name in names}
    for table in tables:
        for name, row in table_groups(table, names, by).items():
            groups[name] = row | groups[name] | {k: v for k, v in row.items() if v != NOT_GIVEN}
    if unknown := [column for column in by if column.lower() not in groups[names[0]]]:
        raise InputError(f"No table has a column named {listed(unknown)}. Give the table with --table.")
    return groups


def with_card(
    case: ScoredCase, folder: Path, photo: Photo | None, prediction: np.ndarray | None, truth: np.ndarray
) -> ScoredCase:
    masks = {"truth": truth} | ({} if prediction is None else {"outline": prediction})
    outlines = {key: reduce_mask(mask, DEFAULT_SIZE).astype(np.float32) - 127.5 for key, mask in masks.items()}
    return replace(case, card=picture(folder, case.name, photo, truth.shape, **outlines))


def _score(
    truths: Sequence[Truth], found: dict[Picture, Path], options: ScoreOptions, folder: Path | None
) -> list[ScoredCase]:
    def score(each: Truth) -> ScoredCase:
        photo = read_photo(each.photo) if each.photo else None
        truth, path = read_truth(each.mask, photo), found.get(each.named_by)
        prediction = read_mask(path) if path else None
        if prediction is not None and prediction.shape not in (truth.shape, (options.size, options.size)):
            raise InputError(
                f"{path} is {prediction.shape[1]}x{prediction.shape[0]}, but its truth is "
                f"{truth.shape[1]}x{truth.shape[0]}. Predictions must have that size, or the one given to --size."
            )
        given = (options.spacing_mm, options.spacing_mm) if options.spacing_mm else None
        case = score_case(each.name, prediction, truth, photo, options.size, (photo and photo.spacing_mm) or given)
        return with_card(case, folder, photo, prediction, truth) if folder else case

    return each_or_stop(score, truths, "Scoring")
