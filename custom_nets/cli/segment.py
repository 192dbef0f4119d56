"""`dermseg segment`."""

import sys
from pathlib import Path
from typing import Any

import click

from custom_nets.cli import options


@click.command(epilog="Example: dermseg segment photos -o out --model mha_unet --explain")
@click.argument("paths", nargs=-1, required=True, type=options.PATH, help="Photos, or folders of them.")
@options.output
@click.option("--model", default="skinformer", help="skinformer, mha_unet, a bundle or run, or an exported file.")
@click.option(
    "--outline", type=click.Choice(["tight", "standard", "generous"]), default="standard", help="How closely to trace."
)
@options.report
@click.option("--explain", is_flag=True, help="Draw what the network saw in each photo.")
@click.option("--probabilities", is_flag=True, help="Save the soft maps.")
@click.option("--format", "formats", multiple=True, help="Also write nifti, dicom, geojson or coco. May be repeated.")
@options.spacing
@click.option("--device", default="cpu", help="A torch device, such as cuda.")
@click.option("--runtime", type=click.Choice(["auto", "onnx", "torch"]), default="auto", help="What runs the network.")
def segment(paths: tuple[Path, ...], output: Path, model: str, device: str, runtime: str, **outputs: Any) -> None:
    """Write a mask for each photo, results.csv and report.html. Repeat the command to resume it."""
    from custom_nets.inference.batch import segment_photos
    from custom_nets.reports.results import Options

    chosen = Options(**outputs)
    rows = segment_photos(paths, output, model, chosen, runtime, device)
    failed = [row["error"] for row in rows if row["error"]]
    lesions, reviews = (sum(bool(row.get(key)) for row in rows) for key in ("lesion", "review"))
    print(f"{len(rows) - len(failed)} photos segmented: {lesions} with a lesion, {reviews} marked for review.")
    print(f"See {output / ('report.html' if chosen.report else 'results.csv')}")
    if failed:
        sys.exit("\n".join(f"Error: {message}" for message in failed))
