"""The `dermseg` command. Each subcommand imports its work when it runs, so that the others start fast."""

import sys

import click

from custom_nets.cli import data, evaluate, label, models, segment
from custom_nets.errors import users_mistake

app = click.Group(
    "dermseg",
    [
        segment.segment,
        evaluate.score,
        evaluate.study,
        models.calibrate,
        models.import_checkpoint,
        models.export,
        label.label,
        data.data,
    ],
    help="Outline skin lesions in dermoscopy photos. For research only: not a medical device.",
    epilog="Example: dermseg segment photos -o out",
    context_settings={"show_default": True, "max_content_width": 120},
)


def main() -> None:
    try:
        app()
    except Exception as error:
        if (message := users_mistake(error)) is None:
            raise
        sys.exit(f"Error: {message}")
