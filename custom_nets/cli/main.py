"""The `dermseg` command."""

import sys

import typer

from custom_nets.cli import data, evaluate, label, models, segment
from custom_nets.errors import users_mistake

app = typer.Typer(
    help="Outline skin lesions in dermoscopy photos. For research only: not a medical device.",
    epilog="Example: dermseg segment photos -o out",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (segment, evaluate, models, label):
    app.add_typer(commands.app)
app.add_typer(data.app, name="data")


def main() -> None:
    try:
        app()
    except Exception as error:
        if (message := users_mistake(error)) is None:
            raise
        sys.exit(f"Error: {message}")
