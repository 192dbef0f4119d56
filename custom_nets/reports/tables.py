"""Tables for spreadsheets, Markdown and LaTeX, in which a user's text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from custom_nets.files import write_bytes

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"} | {c: "\\" + c for c in "&%$#_{}"}


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    write_bytes(path, text.getvalue().encode(errors="backslashreplace"))


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    lines = [
        " | ".join(re.sub(r"([\\`*_<>\[\]|&$~])", r"\\\1", " ".join(cell.split())) for cell in row) for row in rows
    ]
    return "".join(f"| {line} |\n" for line in (lines[0], " | ".join(["---"] * len(rows[0])), *lines[1:]))


def latex_table(rows: Sequence[Sequence[str]]) -> str:
    lines = [" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows]
    begin = rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}"
    return "\n".join([begin, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}", ""])


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(round(value, 6))
        case str() if value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r")):
            return f"'{value}"  # A spreadsheet would run it as a formula.
    return str(value)
