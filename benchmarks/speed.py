"""Each piece of work beside its peer, in turn on the same cores, as ratios with their spread. Run it alone."""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from benchmarks.rows import labelling, networks, scoring, segmenting, training
from benchmarks.rows.learning import race
from benchmarks.timing import Data, Row, seconds
from custom_nets.workflows.hardware import keep_freed_memory

GROUPS: dict[str, Callable[[Data], Iterator[Row]]] = {
    "segmenting": segmenting.rows,
    "labelling": labelling.rows,
    "networks": networks.rows,
    "scoring": scoring.rows,
    "training": training.rows,
}


@click.command()
@click.argument("full_size", type=Path, help="Labelled photos at full size, such as ISIC 2016's.")
@click.argument("isic2017", type=Path, help="ISIC 2017, at any size.")
@click.option("--only", type=click.Choice([*GROUPS, "learning"]), multiple=True)
@click.option("--repeats", default=5, help="Of each row but `learning`, which runs once.")
def main(full_size: Path, isic2017: Path, only: tuple[str, ...], repeats: int) -> None:
    keep_freed_memory()  # For both sides of the rows that run in this process.
    print("| Work | Peer | Ours (s) | Peer (s) | Times as fast |\n|---|---|---|---|---|")
    for name in only or (*GROUPS, "learning"):
        with tempfile.TemporaryDirectory() as scratch:
            data = Data(full_size.absolute(), isic2017.absolute(), Path(scratch))
            for cells in race(data) if name == "learning" else (timed(row, repeats) for row in GROUPS[name](data)):
                print(f"| {' | '.join(cells)} |", flush=True)


def timed(row: Row, repeats: int) -> list[str]:
    if row.warm_up:
        row.ours(), row.theirs()
    times = [(seconds(row.ours), seconds(row.theirs)) for _ in range(repeats)]
    ratios = [theirs / ours for ours, theirs in times]
    medians = [f"{statistics.median(column):.3g}" for column in zip(*times, strict=True)]
    return [row.work, row.peer, *medians, f"{statistics.median(ratios):.3g} ({min(ratios):.3g} to {max(ratios):.3g})"]


if __name__ == "__main__":
    main()
