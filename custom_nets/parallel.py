"""Work over many files on every core. Decoding, the network and compression all release the interpreter lock."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from custom_nets.errors import InputError, listed

MOST_WORKERS = 8  # Each may hold a full-size photo.


def workers() -> int:
    return min(os.process_cpu_count() or 1, MOST_WORKERS)


def with_progress[T](items: Iterable[T], title: str, total: int) -> Iterable[T]:
    if not title or total < 2 or not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, title, total, leave=False, unit="photo")


def try_each[T, R](work: Callable[[T], R], items: Sequence[T], title: str = "") -> Iterator[R | InputError]:
    """`work` on each item, in order and with progress. A bad file gives its error in place of a result."""

    def attempt(item: T) -> R | InputError:
        try:
            return work(item)
        except InputError as error:
            return InputError(str(error))  # The traceback would keep a decoded photo alive.

    with ThreadPoolExecutor(workers()) as pool:
        yield from with_progress(pool.map(attempt, items, buffersize=2 * workers()), title, len(items))


def each_or_stop[T, R](work: Callable[[T], R], items: Sequence[T], title: str = "") -> list[R]:
    """As `try_each`, but bad files end in one error that names them."""
    results = list(try_each(work, items, title))
    if errors := [str(result) for result in results if isinstance(result, InputError)]:
        raise InputError(errors[0] if len(errors) == 1 else f"{len(errors)} cases cannot be used: {listed(errors, 5)}")
    return [result for result in results if not isinstance(result, InputError)]
