"""The one error that stands for a user's mistake, and so prints as a line and not as a traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message names it, what is wrong and what to do."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
