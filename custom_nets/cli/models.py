"""`dermseg calibrate`, `import` and `export`."""

from pathlib import Path

import click

from custom_nets.cli import options


@click.command(epilog="Example: dermseg calibrate skinformer labelled -o our_style")
@options.bundle_model
@click.argument("labelled_photos", type=options.PATH, help="About 20 of your photos, in images/ and masks/.")
@options.output
def calibrate(model: str, labelled_photos: Path, output: Path) -> None:
    """Fit the outline to your own masks, and write a bundle that draws it."""
    from custom_nets.inference.calibrating import calibrate

    result, count = calibrate(model, labelled_photos, output)
    print(f"Dice on {count} masks, cross-validated: {result.dice_before:.3f} before, {result.dice_after:.3f} after.")
    print("The outline was fitted to your masks." if result.changed else "Nothing beat the default, so it was kept.")
    print(f"Use it: dermseg segment PHOTOS -o OUT --model {output}")


@click.command("import", epilog="Example: dermseg import best.pth -o released_mha_unet")
@click.argument("checkpoint", type=options.PATH, help="A checkpoint of MHA-UNet in its authors' format.")
@options.output
def import_checkpoint(checkpoint: Path, output: Path) -> None:
    """Turn a checkpoint of the released MHA-UNet into a bundle."""
    from custom_nets.networks.importing import import_released

    import_released(checkpoint, output)
    print(f"Use it: dermseg segment PHOTOS -o OUT --model {output}")


@click.command(epilog="Example: dermseg export skinformer -o skinformer.onnx")
@options.bundle_model
@click.option("--output", "-o", type=options.PATH, required=True, help="A file ending in .onnx, .pt2 or .zip.")
def export(model: str, output: Path) -> None:
    """Write a model as ONNX, a torch.export program or a zipped bundle, and check it against its source."""
    from custom_nets.inference.exporting import export_model

    agreement = export_model(model, output)
    print(f"Wrote {output}. Its outlines agree with the source's at a Jaccard of {agreement:.4f}.")
