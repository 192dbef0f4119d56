"""`dermseg label`."""

from pathlib import Path

import click

from custom_nets.cli import options


@click.command(epilog="Example: dermseg label photos --port 8000")
@click.argument("studies", type=options.PATH, help="The folder of photos. Labels go in labels/final inside it.")
@click.option("--host", default="127.0.0.1", help="The address to listen on. There is no login.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, help="The port to listen on.")
@click.option("--stock-app", is_flag=True, help="Serve the bundles in MONAI Label's own monaibundle app.")
def label(studies: Path, host: str, port: int, stock_app: bool) -> None:
    """Start a MONAI Label server with both models. The first use sets up its environment."""
    from custom_nets.label.launch import serve

    serve(studies, host, port, stock_app)
