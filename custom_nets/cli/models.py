"""`dermseg calibrate`, `import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from custom_nets.cli.options import BundleModel, Output

app = typer.Typer()


@app.command(epilog="Example: dermseg calibrate skinformer labelled -o our_style")
def calibrate(
    model: BundleModel,
    labelled_photos: Annotated[Path, typer.Argument(help="About 20 of your photos, in images/ and masks/.")],
    output: Output,
) -> None:
    """Fit the outline to your own masks, and write a bundle that draws it."""
    from custom_nets.inference.calibrating import calibrate

    result, count = calibrate(model, labelled_photos, output)
    print(f"Dice on {count} masks, cross-validated: {result.dice_before:.3f} before, {result.dice_after:.3f} after.")
    print("The outline was fitted to your masks." if result.changed else "Nothing beat the default, so it was kept.")
    print(f"Use it: dermseg segment PHOTOS -o OUT --model {output}")


@app.command("import", epilog="Example: dermseg import best.pth -o released_mha_unet")
def import_checkpoint(
    checkpoint: Annotated[Path, typer.Argument(help="A checkpoint of MHA-UNet in its authors' format.")], output: Output
) -> None:
    """Turn a checkpoint of the released MHA-UNet into a bundle."""
    from custom_nets.networks.importing import import_released

    import_released(checkpoint, output)
    print(f"Use it: dermseg segment PHOTOS -o OUT --model {output}")


@app.command(epilog="Example: dermseg export skinformer -o skinformer.onnx")
def export(
    model: BundleModel,
    output: Annotated[Path, typer.Option("--output", "-o", help="A file ending in .onnx, .pt2 or .zip.")],
) -> None:
    """Write a model as ONNX, a torch.export program or a zipped bundle, and check it against its source."""
    from custom_nets.inference.exporting import export_model

    agreement = export_model(model, output)
    print(f"Wrote {output}. Its outlines agree with the source's at a Jaccard of {agreement:.4f}.")
