"""The one error that stands for a user's mistake, and so prints as a line and not as a traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, folder or setting cannot be used. The message names it, what is wrong and what to do."""


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def users_mistake(error: BaseException | None) -> str | None:
    """The line to print if the error, or one that MONAI wrapped in it, is the user's or their disk's and not ours."""
    while error is not None:
        if isinstance(error, InputError):
            return str(error)
        if isinstance(error, OSError):
            return f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        if isinstance(error, TypeError) and "unexpected keyword argument" in str(error):
            return f"A setting is misspelt: {error}"
        error = error.__cause__
    return None
