"""`dermseg score` and `dermseg study`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from custom_nets.cli.options import Output, Report, Spacing
from custom_nets.errors import InputError

app = typer.Typer()


@app.command(epilog="Example: dermseg score out ISIC2017 -o scores --table diagnoses.csv")
def score(
    predictions: Annotated[Path, typer.Argument(help="Any model's masks, or the output of dermseg segment.")],
    truth: Annotated[Path, typer.Argument(help="A folder of masks, or a data set as downloaded.")],
    output: Output,
    size: Annotated[int | None, typer.Option(min=8, help="Score at this square size; the papers use 256.")] = None,
    split: Annotated[
        Literal["train", "validation", "test"] | None, typer.Option(help="By default, each that has a prediction.")
    ] = None,
    table: Annotated[
        list[Path] | None, typer.Option(help="A CSV of subgroups, a row per photo. May be repeated.")
    ] = None,
    by: Annotated[list[str] | None, typer.Option(help="Use only this column of the tables. May be repeated.")] = None,
    negatives: Annotated[Path | None, typer.Option(help="Photos of healthy skin that were predicted too.")] = None,
    against: Annotated[Path | None, typer.Option(help="Other predictions to compare with, case by case.")] = None,
    spacing_mm: Spacing = None,
    report: Report = True,
) -> None:
    """Score masks against the truth, and write cases.csv, summary.json and report.html."""
    from custom_nets.reports.score_page import score_lines
    from custom_nets.reports.scoring import ScoreOptions, score_folders

    options = ScoreOptions(size, split, spacing_mm, tuple(table or ()), tuple(by or ()), negatives, against, report)
    print(*score_lines(score_folders(predictions, truth, output, options)), sep="\n")
    print(f"See {output / ('report.html' if report else 'summary.json')}")


@app.command(epilog="Example: dermseg study studies/default_blocks.yaml --data isic2017=ISIC2017 -o study")
def study(
    file: Annotated[Path, typer.Argument(help="The study's YAML file. Like a bundle's config, it is code.")],
    output: Output,
    data: Annotated[list[str], typer.Option(help="NAME=FOLDER, for each data set that the study names.")],
    max_epochs: Annotated[
        int | None, typer.Option("--max-epochs", "--max_epochs", min=1, help="Replaces the study's own budget.")
    ] = None,
) -> None:
    """Train and evaluate every variant, seed and fold, and write the table. Repeat the command to resume it."""
    from custom_nets.workflows.studies.plan import read_study
    from custom_nets.workflows.studies.running import run_study

    if wrong := [entry for entry in data if "=" not in entry]:
        raise InputError(f"--data takes NAME=FOLDER, not {wrong[0]!r}.")
    folders = {name: Path(folder) for name, _, folder in (entry.partition("=") for entry in data)}
    print(run_study(read_study(file, max_epochs), folders, output))
