"""The page of a segmenting run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from custom_nets.reports.page import Histogram, Page, rounded

FIELDS = {
    "expected_jaccard": "Expected Jaccard",
    "asymmetry": "Asymmetry (0 to 2)",
    "diameter_mm": "Diameter (mm)",
    "area_mm2": "Area (mm²)",
    "diameter_px": "Diameter (px)",
    "area_px": "Area (px)",
    "border_irregularity": "Border irregularity",
    "colour_spread": "Colour spread",
    "contrast": "Contrast with the skin",
    "touches_frame": "Touches the frame",
    "eica": "EICA finds a lesion",
    "trained_on": "The model trained on it",
}


def segment_page(rows: Sequence[Mapping[str, Any]], model: str, outline: str) -> Page:
    lesions = [row for row in rows if row.get("lesion")]
    failed = sum(bool(row.get("error")) for row in rows)
    expected = [row["expected_jaccard"] for row in lesions]
    keys = [key for key in FIELDS if any(row.get(key) is not None for row in rows)]

    def badness(row: Mapping[str, Any]) -> tuple[bool, bool, float]:
        return not row.get("error"), not row.get("review"), row.get("expected_jaccard") or 0

    def flags(row: Mapping[str, Any]) -> list[str]:
        if row.get("error"):
            return ["error"]
        return [*filter(None, row["review_reason"].split("; ")), *["no lesion found"] * (not row["lesion"])]

    cards = [
        {"name": row["image"], "flags": flags(row), "values": [rounded(row.get(key)) for key in keys]}
        | {"note": row.get("error"), **row.get("card", {})}
        for row in sorted(rows, key=badness)
    ]
    tiles = [
        (f"{len(rows):,}", "photos", f"{failed:,} could not be read" if failed else "all were read"),
        (f"{len(lesions):,}", "with a lesion", f"{len(rows) - failed - len(lesions):,} without"),
        (f"{sum(bool(row.get('review')) for row in rows):,}", "to review", "shown first below"),
        (f"{np.median(expected):.2f}" if expected else "none", "median expected Jaccard", "the model's own estimate"),
    ]
    plots = [
        Histogram("Expected Jaccard", expected, 0, 1),
        Histogram(
            "Lesion's share of the photo (%)", [100 * r["area_px"] / r["width"] / r["height"] for r in lesions], 0, 100
        ),
        Histogram("Asymmetry", [row["asymmetry"] for row in lesions if row["asymmetry"] is not None], 0, 2),
    ]
    return Page("Lesion outlines", f"{model}, {outline} outline", tiles, cards, [FIELDS[key] for key in keys], plots)
