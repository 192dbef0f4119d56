"""Runs a study's trainings and evaluations. What is finished is not run again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path

from custom_nets.data.layouts import Case, find_cases
from custom_nets.data.outputs import claim_output
from custom_nets.data.splits import SPLITS, write_split
from custom_nets.errors import InputError, listed
from custom_nets.files import write_json
from custom_nets.networks.bundle import METADATA, Bundle
from custom_nets.workflows.launching import run_bundle
from custom_nets.workflows.studies.plan import Study, Variant, planned_splits
from custom_nets.workflows.studies.table import Outcome, check_metrics, write_table


def run_study(study: Study, data: Mapping[str, Path], folder: Path) -> str:
    """Writes `table.csv`, `table.md` and `table.tex`, and returns the Markdown."""
    check_metrics(study.metrics)
    needed = {variant.train_on for variant in study.variants} | set(study.test_on) - set(SPLITS)
    if absent := sorted(needed - data.keys()):
        raise InputError(f"This study needs {listed(f'--data {name}=FOLDER' for name in absent)}.")
    cases = {name: find_cases(data[name]) for name in needed}  # A bad folder stops the study before it trains.
    splits = {name: planned_splits(study, cases[name]) for name in {variant.train_on for variant in study.variants}}
    for name, split in product(splits, set(study.test_on) & set(SPLITS)):
        if not any(case.split == split for case in splits[name][0]):
            raise InputError(
                f"{data[name]} has no {split} split. Give the study `folds`, a `cut`, or another `test_on`."
            )

    # The table may be laid out anew; what was trained and scored may not change.
    settings = {key: value for key, value in asdict(study).items() if key not in ("title", "metrics")}
    with claim_output(folder, settings | {"the data": {name: [case.name for case in cases[name]] for name in needed}}):
        outcomes = []
        for number, variant in enumerate(study.variants, 1):
            for seed, (fold, planned) in product(study.seeds, enumerate(splits[variant.train_on], 1)):
                run = folder / "runs" / f"{number}-{_slug(variant.name)}" / f"seed{seed}-fold{fold}"
                outcomes += _run(study, variant, seed, planned, data, run)
        return write_table(study, outcomes, folder)


def _run(
    study: Study, variant: Variant, seed: int, split: Sequence[Case], data: Mapping[str, Path], run: Path
) -> list[Outcome]:
    own = {"dataset_dir": str(data[variant.train_on].absolute()), "split_file": str((run / "split.json").absolute())}
    bundle = run / "bundle"
    if not (bundle / METADATA).exists():
        print(f"Training {variant.name}, {run.name}", flush=True)
        write_split(run / "split.json", split)
        # Studies compare outlines, so by default no time goes to the presence head.
        write_json(run / "train.json", {"calibrator::fit_presence": False} | variant.settings | own | {"seed": seed})
        configs = Bundle.find(variant.bundle).root / "configs"
        presets = [configs / "paper.yaml"] if variant.preset == "paper" else []
        run_bundle("training", [configs / "train.yaml", *presets, run / "train.json"], bundle)

    outcomes = []
    for test in study.test_on:
        scores = run / f"scores-{_slug(test)}"
        if not (scores / "summary.json").exists():
            chosen = (
                own | {"split": test} if test in SPLITS else {"dataset_dir": str(data[test].absolute()), "split": "all"}
            )
            table = str((data[variant.train_on] / study.table).absolute()) if study.table and test in SPLITS else None
            write_json(
                run / "evaluate.json",
                chosen | {"size": study.size, "table_file": table, "report": False, "metrics": {}},
            )
            run_bundle("evaluation", [bundle / "configs" / "evaluate.yaml", run / "evaluate.json"], scores)
        outcomes.append(Outcome(variant, test, seed, Bundle(bundle), scores / "cases.csv"))
    return outcomes


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
