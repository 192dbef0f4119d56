"""`dermseg data`."""

import sys
from pathlib import Path

import click

from custom_nets.cli import options

data = click.Group("data", help="Check, download or make a data set.", epilog="Example: dermseg data check DATA")


@data.command(epilog="Example: dermseg data check ISIC2017 ISIC2018")
@click.argument("folders", nargs=-1, required=True, type=options.PATH, help="One data set, or several to compare.")
def check(folders: tuple[Path, ...]) -> None:
    """Say what a data set holds, and find bad files and leaks. Exits with 1 if there are any."""
    from custom_nets.data.check import check_datasets

    findings = check_datasets(folders)
    print(*findings.found, sep="\n")
    sections = {
        "Problems": findings.problems,
        "Leaks between splits or data sets": findings.leaks,
        "Notes": findings.notes,
    }
    for title, lines in sections.items():
        print(f"\n{title}: {len(lines) or 'none'}", *lines, sep="\n  ")
    sys.exit(1 if findings.problems or findings.leaks else 0)


@data.command(epilog="Example: dermseg data download isic2017 -o ISIC2017")
@click.argument("name", type=click.Choice(["isic2016", "isic2017", "isic2018"]), help="The challenge.")
@options.output
@click.option("--mirror", help="Another address that holds <year>/<archive>.zip.")
def download(name: str, output: Path, mirror: str | None) -> None:
    """Fetch and unpack an ISIC challenge's photos and masks. Repeat the command to resume it."""
    from custom_nets.data.download import ADDRESS, LICENCES, download

    print(LICENCES[name])
    for folder in download(name, output, mirror or ADDRESS):
        print(f"Ready: {folder}")
    if licence := next(output.rglob("LICENSE.txt"), None):
        print(f"\n{licence}:\n{licence.read_text(encoding='utf-8', errors='replace')[:1500]}")


@data.command(epilog="Example: dermseg data synthesize -o toy --count 24")
@options.output
@click.option("--count", type=click.IntRange(1), default=24, help="How many photos.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The same seed draws the same photos.")
def synthesize(output: Path, count: int, seed: int) -> None:
    """Draw a small data set of made-up lesions, for trying things out."""
    from custom_nets.data.synthetic import synthesize

    synthesize(output, count, seed)
    print(f"Wrote {count} photos to {output / 'images'} and their masks to {output / 'masks'}.")
