"""The groups that a case falls in: by how its lesion looks, and by the columns of a user's table."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from custom_nets.analysis.colour import to_lab, typology_angle
from custom_nets.data.tables import photo_key, read_table
from custom_nets.errors import InputError
from custom_nets.imaging.geometry import reduce_mask
from custom_nets.imaging.photos import Photo

BANDS = {
    "lesion size": ((0.05, 0.25), ("under 5% of the photo", "5 to 25%", "over 25%")),
    "contrast": ((12, 25), ("low (ΔE under 12)", "medium (12 to 25)", "high (over 25)")),
    "estimated skin tone": (
        (10, 28, 41, 55),
        (
            "dark (ITA under 10°)",
            "tan (10 to 28°)",
            "intermediate (28 to 41°)",
            "light (41 to 55°)",
            "very light (over 55°)",
        ),
    ),
}
NOT_GIVEN = "not given"
MOST_GROUPS = 30
MOST_NUMBERS = 8  # A column with more different numbers is cut at its quartiles.


def appearance_groups(truth: np.ndarray, photo: Photo | None) -> dict[str, str]:
    """From the true mask, so that every model's cases fall in the same groups."""
    values = {"lesion size": float(np.count_nonzero(truth) / truth.size)} if truth.any() else {}
    if photo is not None:
        lab = to_lab(photo.pixels[:, ::2, ::2].transpose(1, 2, 0))
        share = reduce_mask(truth, lab.shape)
        lesion, skin = lab[share > 127], lab[(share == 0) & (lab[..., 0] > 12)]
        if len(skin):
            values["estimated skin tone"] = typology_angle(np.median(skin, 0))
        if len(skin) and len(lesion):
            values["contrast"] = float(np.linalg.norm(np.median(lesion, 0) - np.median(skin, 0)))
    return {title: BANDS[title][1][bisect_right(BANDS[title][0], values[title])] for title in BANDS if title in values}


def table_groups(path: Path, names: Sequence[str], columns: Sequence[str] = ()) -> dict[str, dict[str, str]]:
    """Each name's group in each of `columns`; by default in every column that makes few enough groups."""
    table = read_table(path, names)
    if not table:
        raise InputError(f"{path} has no column that names these photos, such as {names[0]}.")
    present = list(dict.fromkeys(column for row in table.values() for column in row))
    groups: dict[str, dict[str, str]] = {name: {} for name in names}
    for column in [c for c in present if not columns or c in map(str.lower, columns)]:
        labels = _labels({name: table.get(photo_key(name), {}).get(column, "") for name in names})
        if columns or len(set(labels.values())) <= MOST_GROUPS:
            for name, label in labels.items():
                groups[name][column] = label
    return groups


def group_order(title: str, label: str) -> tuple[int, float, str]:
    if label in BANDS.get(title, ((), ()))[1]:
        return 0, BANDS[title][1].index(label), label
    number = _number(label.partition(" to ")[0])
    return (number is None) + (label == NOT_GIVEN), number or 0, label.casefold()


def _labels(cells: Mapping[str, str]) -> dict[str, str]:
    """`Male` and `male` are one group, and so are `1` and `1.0`."""
    numbers = {cell: number for cell in cells.values() if (number := _number(cell)) is not None}
    spelling = {cell.casefold(): cell for cell in reversed(list(cells.values()))}
    labels = {cell: f"{numbers[cell]:g}" if cell in numbers else spelling[cell.casefold()] for cell in cells.values()}
    if len(set(numbers.values())) > MOST_NUMBERS:
        cuts = np.quantile([numbers[cell] for cell in cells.values() if cell in numbers], [0.25, 0.5, 0.75])
        for quarter in range(4):
            inside = {cell: number for cell, number in numbers.items() if np.searchsorted(cuts, number) == quarter}
            labels |= {cell: f"{min(inside.values()):g} to {max(inside.values()):g}" for cell in inside}
    return {name: labels[cell] or NOT_GIVEN for name, cell in cells.items()}


def _number(cell: str) -> float | None:
    try:
        number = float(re.sub(r",(?!\d{3}$)", ".", cell))  # A decimal comma. `1,234` could be either, so it stays text.
    except ValueError:
        return None
    return number if np.isfinite(number) and "_" not in cell else None
