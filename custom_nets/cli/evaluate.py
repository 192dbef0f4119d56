"""`dermseg score` and `dermseg study`."""

from pathlib import Path
from typing import Any

import click

from custom_nets.cli import options
from custom_nets.errors import InputError


@click.command(epilog="Example: dermseg score out ISIC2017 -o scores --table diagnoses.csv")
@click.argument("predictions", type=options.PATH, help="Any model's masks, or the output of dermseg segment.")
@click.argument("truth", type=options.PATH, help="A folder of masks, or a data set as downloaded.")
@options.output
@click.option("--size", type=click.IntRange(8), help="Score at this square size; the papers use 256.")
@click.option(
    "--split", type=click.Choice(["train", "validation", "test"]), help="By default, each that has a prediction."
)
@click.option(
    "--table", "tables", type=options.PATH, multiple=True, help="A CSV of subgroups, a row per photo. May be repeated."
)
@click.option("--by", multiple=True, help="Use only this column of the tables. May be repeated.")
@click.option("--negatives", type=options.PATH, help="Photos of healthy skin that were predicted too.")
@click.option("--against", type=options.PATH, help="Other predictions to compare with, case by case.")
@options.spacing
@options.report
def score(predictions: Path, truth: Path, output: Path, **settings: Any) -> None:
    """Score masks against the truth, and write cases.csv, summary.json and report.html."""
    from custom_nets.reports.score_page import score_lines
    from custom_nets.reports.scoring import ScoreOptions, score_folders

    chosen = ScoreOptions(**settings)
    print(*score_lines(score_folders(predictions, truth, output, chosen)), sep="\n")
    print(f"See {output / ('report.html' if chosen.report else 'summary.json')}")


@click.command(epilog="Example: dermseg study studies/default_blocks.yaml --data isic2017=ISIC2017 -o study")
@click.argument("file", type=options.PATH, help="The study's YAML file. Like a bundle's config, it is code.")
@options.output
@click.option("--data", multiple=True, required=True, help="NAME=FOLDER, for each data set that the study names.")
@click.option("--max-epochs", "--max_epochs", type=click.IntRange(1), help="Replaces the study's own budget.")
def study(file: Path, output: Path, data: tuple[str, ...], max_epochs: int | None) -> None:
    """Train and evaluate every variant, seed and fold, and write the table. Repeat the command to resume it."""
    from custom_nets.workflows.studies.plan import read_study
    from custom_nets.workflows.studies.running import run_study

    if wrong := [entry for entry in data if "=" not in entry]:
        raise InputError(f"--data takes NAME=FOLDER, not {wrong[0]!r}.")
    folders = {name: Path(folder) for name, _, folder in (entry.partition("=") for entry in data)}
    print(run_study(read_study(file, max_epochs), folders, output))
