"""`dermseg label`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command(epilog="Example: dermseg label photos --port 8000")
def label(
    studies: Annotated[Path, typer.Argument(help="The folder of photos. Labels go in labels/final inside it.")],
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000,
    stock_app: Annotated[
        bool, typer.Option("--stock-app", help="Serve the bundles in MONAI Label's own monaibundle app.")
    ] = False,
) -> None:
    """Start a MONAI Label server with both models. The first use sets up its environment."""
    from custom_nets.label.launch import serve

    serve(studies, host, port, stock_app)
