"""`dermseg data`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from custom_nets.cli.options import Output

app = typer.Typer(
    help="Check, download or make a data set.", epilog="Example: dermseg data check DATA", no_args_is_help=True
)


@app.command(epilog="Example: dermseg data check ISIC2017 ISIC2018")
def check(folders: Annotated[list[Path], typer.Argument(help="One data set, or several to compare.")]) -> None:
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
    raise typer.Exit(bool(findings.problems or findings.leaks))


@app.command(epilog="Example: dermseg data download isic2017 -o ISIC2017")
def download(
    name: Annotated[Literal["isic2016", "isic2017", "isic2018"], typer.Argument(help="The challenge.")],
    output: Output,
    mirror: Annotated[str | None, typer.Option(help="Another address that holds <year>/<archive>.zip.")] = None,
) -> None:
    """Fetch and unpack an ISIC challenge's photos and masks. Repeat the command to resume it."""
    from custom_nets.data.download import ADDRESS, LICENCES, download

    print(LICENCES[name])
    for folder in download(name, output, mirror or ADDRESS):
        print(f"Ready: {folder}")
    if licence := next(output.rglob("LICENSE.txt"), None):
        print(f"\n{licence}:\n{licence.read_text(encoding='utf-8', errors='replace')[:1500]}")


@app.command(epilog="Example: dermseg data synthesize -o toy --count 24")
def synthesize(
    output: Output,
    count: Annotated[int, typer.Option(min=1, help="How many photos.")] = 24,
    seed: Annotated[int, typer.Option(min=0, help="The same seed draws the same photos.")] = 0,
) -> None:
    """Draw a small data set of made-up lesions, for trying things out."""
    from custom_nets.data.synthetic import synthesize

    synthesize(output, count, seed)
    print(f"Wrote {count} photos to {output / 'images'} and their masks to {output / 'masks'}.")
