"""A study's table: a row for each variant and test set, with intervals over cases."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.bundle import ConfigParser
from torch.utils.flop_counter import FlopCounterMode

from custom_nets.errors import InputError, listed
from custom_nets.evaluation.metrics import Counts, overlap_scores
from custom_nets.evaluation.statistics import mean_intervals, paired_difference, pooled_intervals
from custom_nets.files import write_bytes
from custom_nets.networks.bundle import Bundle
from custom_nets.reports.score_page import TITLES, interval
from custom_nets.reports.tables import latex_table, markdown_table, write_csv
from custom_nets.workflows.studies.plan import Study, Variant

POOLED = "pooled_"


@dataclass(frozen=True)
class Outcome:
    variant: Variant
    test: str
    seed: int
    bundle: Bundle
    cases_csv: Path


def check_metrics(metrics: Sequence[str]) -> None:
    overlaps = list(overlap_scores([0, 0, 0, 0]))
    if unknown := set(metrics) - {*overlaps, "hd95", *(POOLED + name for name in overlaps)}:
        raise InputError(
            f"A study has no metric {listed(unknown)}. It has hd95, and {listed(overlaps)}, also as pooled_NAME."
        )


def network_cost(bundle: Bundle) -> tuple[float, float]:
    """Millions of parameters, and billions of multiply-adds in convolutions and matrix products for one photo."""
    network = ConfigParser({"network": bundle.info.network}).get_parsed_content("network").eval().requires_grad_(False)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 3, *bundle.info.input_size))
    return sum(parameter.numel() for parameter in network.parameters()) / 1e6, counter.get_total_flops() / 2e9


def write_table(study: Study, outcomes: Sequence[Outcome], folder: Path) -> str:
    rows: list[dict[str, Any]] = []
    references: dict[tuple[str, ...], dict[str, float]] = {}
    for variant in study.variants:
        own = [outcome for outcome in outcomes if outcome.variant is variant]
        parameters, operations = network_cost(own[0].bundle)
        for test in study.test_on:
            cases = [case for outcome in own if outcome.test == test for case in _read_cases(outcome)]
            column = f"group_{str(study.by).lower().replace(' ', '_')}"
            for group in [None, *sorted({case[column] for case in cases if column in case})]:
                chosen = [case for case in cases if group is None or case[column] == group]
                label = f"{variant.train_on} {test}" if test in ("train", "validation", "test") else test
                row = {"variant": variant.name, "photos": label + (f", {study.by} {group}" if group else "")}
                reference = references.setdefault((row["photos"], variant.bundle), {})
                rows.append(
                    row
                    | _scores(study, chosen, reference)
                    | {"parameters_m": parameters, "multiply_adds_g": operations}
                )

    write_csv(folder / "table.csv", list(dict.fromkeys(key for row in rows for key in row)), rows)
    cells = _cells(study, rows)
    write_bytes(folder / "table.tex", latex_table(cells).encode())
    write_bytes(folder / "table.md", markdown_table(cells).encode())
    return markdown_table(cells)


def _read_cases(outcome: Outcome) -> list[dict[str, Any]]:
    with outcome.cases_csv.open(newline="", encoding="utf-8") as file:
        return [row | {"seed": outcome.seed} for row in csv.DictReader(file)]


def _scores(study: Study, cases: Sequence[dict[str, Any]], reference: dict[str, float]) -> dict[str, Any]:
    """Each photo's score is first averaged over its seeds. An empty `reference` becomes this row's Jaccards."""
    by_photo: dict[str, list[dict[str, Any]]] = {}
    for case in sorted(cases, key=lambda case: case["image"]):
        by_photo.setdefault(case["image"], []).append(case)

    def column(key: str) -> list[float]:
        return [float(np.mean([float(case[key]) for case in runs])) for runs in by_photo.values()]

    pooled = pooled_intervals(np.array([column(count) for count in Counts._fields]).T, overlap_scores)
    row: dict[str, Any] = {
        "cases": len(by_photo),
        "trained_on": len({c["image"] for c in cases if c["trained_on"] == "true"}),
    }
    for metric in study.metrics:
        estimate = (
            pooled[metric.removeprefix(POOLED)]
            if metric.startswith(POOLED)
            else mean_intervals({metric: column(metric)})[metric]
        )
        row |= dict(zip((metric, f"{metric}_low", f"{metric}_high"), estimate.values(), strict=True))
    if len(study.seeds) > 1:
        means = [np.mean([float(case["jaccard"]) for case in cases if case["seed"] == seed]) for seed in study.seeds]
        row["jaccard_seed_sd"] = float(np.std(means, ddof=1))
    jaccards = dict(zip(by_photo, column("jaccard"), strict=True))
    if reference:
        gain = paired_difference(list(jaccards.values()), [reference[name] for name in jaccards])
        row |= {"gain": gain["mean"], "gain_low": gain["low"], "gain_high": gain["high"], "gain_p": gain["p_value"]}
    else:
        reference |= jaccards
    return row


def _cells(study: Study, rows: Sequence[dict[str, Any]]) -> list[list[str]]:
    titles = {key: TITLES[key.removeprefix(POOLED)] + ", pooled" * key.startswith(POOLED) for key in study.metrics}
    titles |= {"gain": "Jaccard gain"} if any("gain" in row for row in rows) else {}
    spread = len(study.seeds) > 1
    cells = [
        [
            "Variant",
            "Photos",
            "Cases",
            *titles.values(),
            *["SD over seeds"] * spread,
            "Parameters (M)",
            "Multiply-adds (G)",
        ]
    ]
    for row in rows:
        estimates = [
            interval({"mean": row[key], "low": row[f"{key}_low"], "high": row[f"{key}_high"]}) if key in row else ""
            for key in titles
        ]
        count = f"{row['cases']}" + (f", {row['trained_on']} of them trained on" if row["trained_on"] else "")
        seeds = [f"{row['jaccard_seed_sd']:.3f}"] if spread else []
        costs = [f"{row[key]:.2f}" for key in ("parameters_m", "multiply_adds_g")]
        cells.append([row["variant"], row["photos"], count, *estimates, *seeds, *costs])
    return cells
