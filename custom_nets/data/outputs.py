"""Claiming a folder for results, so that they never replace a user's files or mix with another run's."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from custom_nets.data.discovery import OUTPUT_FOLDERS, OUTPUT_MARKER
from custom_nets.errors import InputError, listed
from custom_nets.files import check_format, exclusive, read_json, remove_partial_files, write_json

FORMAT_VERSION = 1
OUTPUT_FILES = ("results.csv", "report.html", "coco.json", "cases.csv", "summary.json", "table.csv", "runs")


@contextmanager
def claim_output(folder: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Holds the folder if it has none of our names in it yet, or only the results of these very settings."""
    record = folder / OUTPUT_MARKER / "run.json"
    taken = [name for name in (*OUTPUT_FOLDERS, *OUTPUT_FILES) if (folder / name).exists()]
    if taken and not record.exists():
        raise InputError(f"{folder} already holds {listed(taken)}, and nothing is overwritten. Choose a new folder.")
    settings = json.loads(json.dumps(settings, default=str))
    with exclusive(record.parent):
        if set(taken) - {"report_files"}:  # A run that stopped before any result has no claim on the folder.
            stored = read_json(record)
            check_format(stored, FORMAT_VERSION, record)
            if changed := differences(settings, stored["settings"]):
                raise InputError(f"{folder} holds results that differ in: {listed(changed)}. Choose a new folder.")
        else:
            write_json(record, {"format_version": FORMAT_VERSION, "settings": settings})
        for name in OUTPUT_FOLDERS:
            remove_partial_files(folder / name)
        yield


def differences(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    return [key for key in first | second if first.get(key) != second.get(key)]
