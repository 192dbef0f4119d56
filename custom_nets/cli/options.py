"""The arguments that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)  # The code that opens a path says what is wrong with it.

output = click.option("--output", "-o", type=PATH, required=True, help="The folder to write.")
bundle_model = click.argument("model", help="skinformer, mha_unet, or a bundle or run folder.")
report = click.option("--report/--no-report", default=True, help="Write report.html.")
spacing = click.option(
    "--spacing-mm", type=click.FloatRange(0, min_open=True), help="A pixel's side, where a file gives none."
)
