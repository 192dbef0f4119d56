"""`dermseg segment`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from custom_nets.cli.options import MODEL_HELP, Output, Report, Spacing

app = typer.Typer()


@app.command(epilog="Example: dermseg segment photos -o out --model mha_unet --explain")
def segment(
    paths: Annotated[list[Path], typer.Argument(help="Photos, or folders of them.")],
    output: Output,
    model: Annotated[str, typer.Option(help=MODEL_HELP)] = "skinformer",
    outline: Annotated[
        Literal["tight", "standard", "generous"], typer.Option(help="How closely to trace.")
    ] = "standard",
    report: Report = True,
    explain: Annotated[bool, typer.Option("--explain", help="Draw what the network saw in each photo.")] = False,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Save the soft maps.")] = False,
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="Also write nifti, dicom, geojson or coco. May be repeated.")
    ] = None,
    spacing_mm: Spacing = None,
    device: Annotated[str, typer.Option(help="A torch device, such as cuda.")] = "cpu",
    runtime: Annotated[Literal["auto", "onnx", "torch"], typer.Option(help="What runs the network.")] = "auto",
) -> None:
    """Write a mask for each photo, results.csv and report.html. Repeat the command to resume it."""
    from custom_nets.inference.batch import segment_photos
    from custom_nets.reports.results import Options

    options = Options(outline, report, explain, probabilities, tuple(sorted(set(formats or ()))), spacing_mm)
    rows = segment_photos(paths, output, model, options, runtime, device)
    failed = [row["error"] for row in rows if row["error"]]
    lesions, reviews = (sum(bool(row.get(key)) for row in rows) for key in ("lesion", "review"))
    print(f"{len(rows) - len(failed)} photos segmented: {lesions} with a lesion, {reviews} marked for review.")
    print(f"See {output / ('report.html' if report else 'results.csv')}")
    if failed:
        sys.exit("\n".join(f"Error: {message}" for message in failed))
