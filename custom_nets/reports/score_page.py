"""What a scoring run writes: `cases.csv`, `summary.json` and its page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from custom_nets.errors import listed
from custom_nets.evaluation.cases import ScoredCase
from custom_nets.files import write_json
from custom_nets.reports.page import Histogram, Page, Table, rounded
from custom_nets.reports.tables import write_csv

TITLES = {
    "jaccard": "Jaccard",
    "dice": "Dice",
    "thresholded_jaccard": "Thresholded Jaccard",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "accuracy": "Accuracy",
    "geometric_mean": "Geometric mean",
    "mean_iou": "Two-class mean IoU",
    "hd95": "HD95 (px)",
    "hd95_mm": "HD95 (mm)",
}


def write_scores(folder: Path, cases: Sequence[ScoredCase], summary: dict[str, Any], report: bool) -> None:
    rows = [case.row() for case in cases]
    write_csv(folder / "cases.csv", list(dict.fromkeys(key for row in rows for key in row)), rows)
    if report:
        score_page(cases, summary).write(folder)
    write_json(folder / "summary.json", summary)


def score_lines(summary: Mapping[str, Any]) -> list[str]:
    """The summary for a terminal."""
    lines = [f"{summary['cases']} cases. Means per image, with 95% intervals:"]
    lines += [
        f"  {title:<20} {interval(summary['metrics'][key])}"
        for key, title in TITLES.items()
        if key in summary["metrics"]
    ]
    lines.append(f"Dice over pooled pixels: {interval(summary['pooled']['dice'], 'value')}")
    lines += [f"{key.upper()}: {interval(rate, 'rate')}" for key, rate in summary.get("detection", {}).items()]
    if comparison := summary.get("comparison"):
        jaccard = comparison["differences"]["jaccard"]
        lines.append(
            f"Jaccard minus that of {comparison['against']}: {interval(jaccard)}, Wilcoxon p {jaccard['p_value']:.2g}"
        )
    return lines + [f"Warning: {warning}" for warning in score_warnings(summary)]


def score_warnings(summary: Mapping[str, Any]) -> list[str]:
    """What a reader of these scores must be told."""
    texts = {
        "trained_on": "photos were in the model's training set, so these scores are too high",
        "missing": "predictions are missing, and count as failures",
        "one_mask_empty": "cases have one empty mask; they count, with the photo's diagonal as HD95",
        "both_masks_empty": "cases have two empty masks; they count as perfect",
        "unmatched_predictions": "predictions have no truth, and are not scored",
    }
    named = {text: summary.get(key) for key, text in texts.items()}
    named["of the compared predictions are missing, and count as failures"] = summary.get("comparison", {}).get(
        "missing"
    )
    return [f"{len(names)} {text}: {listed(names, 5)}." for text, names in named.items() if names]


def interval(estimate: Mapping[str, float], key: str = "mean", digits: int = 3) -> str:
    digits = 1 if abs(estimate["high"]) > 5 else digits
    return f"{estimate[key]:.{digits}f} ({estimate['low']:.{digits}f} to {estimate['high']:.{digits}f})"


def score_page(cases: Sequence[ScoredCase], summary: Mapping[str, Any]) -> Page:
    metrics, pooled = summary["metrics"], summary["pooled"]
    keys = [key for key in TITLES if key in metrics]
    tiles = [
        (f"{len(cases):,}", "cases", f"{sum(case.scores['jaccard'] < 0.65 for case in cases):,} below Jaccard 0.65")
    ]
    for key in ("jaccard", "dice", "hd95"):
        figure, _, bounds = interval(metrics[key]).partition(" ")
        tiles.append((figure, f"mean {TITLES[key]}", f"95% interval {bounds[1:-1]}"))

    scores = [[TITLES[k], interval(metrics[k]), interval(pooled[k], "value") if k in pooled else ""] for k in keys]
    tables = [Table("Scores", [["Score", "Mean per image", "Pixels pooled"], *scores], "With 95% bootstrap intervals.")]
    if detection := summary.get("detection"):
        names = {"pdr": "Lesions found (PDR)", "ndr": "Negatives cleared (NDR)"}
        rates = [[names[key], str(rate["cases"]), interval(rate, "rate")] for key, rate in detection.items()]
        tables.append(Table("Lesion or not", [["", "Cases", "Rate"], *rates], "With 95% Wilson intervals."))
    if comparison := summary.get("comparison"):
        rows = [[TITLES[key], interval(row), f"{row['p_value']:.2g}"] for key, row in comparison["differences"].items()]
        note = f"These predictions minus {comparison['against']}, case by case."
        tables.append(Table("Comparison", [["Score", "Difference", "Wilcoxon p"], *rows], note))
    for title, groups in summary["subgroups"].items():
        rows = [[name, str(g["cases"]), interval(g["jaccard"]), interval(g["dice"])] for name, g in groups.items()]
        tables.append(Table(f"By {title}", [["Group", "Cases", "Jaccard", "Dice"], *rows]))

    cards = [
        {
            "name": case.name,
            "flags": [
                *["below 0.65"] * (case.scores["jaccard"] < 0.65),
                *case.notes,
                *["trained on"] * bool(case.trained_on),
            ],
            "values": [rounded(case.scores.get(key)) for key in keys],
            "note": "; ".join(f"{title}: {group}" for title, group in case.groups.items()),
            **case.card,
        }
        for case in sorted(cases, key=lambda case: case.scores["jaccard"])
    ]
    plots = [
        Histogram(TITLES[k], [case.scores[k] for case in cases], 0, 1)
        for k in ("jaccard", "sensitivity", "specificity")
    ]
    size = f"at {summary['size']}x{summary['size']}" if summary["size"] else "at each photo's own size"
    fields = [TITLES[key] for key in keys]
    return Page(
        "Segmentation scores", f"Scored {size}", tiles, cards, fields, plots, tables, score_warnings(summary), True
    )
