"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

MODEL_HELP = "skinformer, mha_unet, a bundle or run folder, or an exported file."
Output = Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")]
BundleModel = Annotated[str, typer.Argument(help="skinformer, mha_unet, or a bundle or run folder.")]
Report = Annotated[bool, typer.Option(help="Write report.html.")]
Spacing = Annotated[
    float | None, typer.Option("--spacing-mm", min=1e-9, help="A pixel's side in millimetres, where a file gives none.")
]
