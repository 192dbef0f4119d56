"""Writing files so that a kill or a full disk never leaves half of one, and where caches go."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from custom_nets.errors import InputError

type PathLike = str | os.PathLike[str]


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a hidden name beside `path` to write to, which takes its place once whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(6)}.partial{''.join(path.suffixes[-2:])}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Could not write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """What a killed run was writing. Only for a folder that is held by `exclusive`."""
    for path in folder.rglob(f".{'[0-9a-f]' * 12}.partial*"):
        path.unlink()


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with atomic(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as JSON: {error}") from error


def check_format(stored: Any, version: int, source: object) -> None:
    """Everything that we store is a mapping with a `format_version`."""
    found = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(found, int):
        raise InputError(f"{source} was not written by dermseg: it has no format version.")
    if found > version:
        raise InputError(f"{source} has format version {found}, and this dermseg reads up to {version}. Upgrade it.")


def stamp(path: Path) -> list[str | int]:
    """What changes when a file does."""
    status = path.stat()
    return [str(path.resolve()), status.st_size, status.st_mtime_ns]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def cache_folder(kind: str) -> Path:
    """A folder in the user's cache, or under `DERMSEG_CACHE`. Anything in it can be deleted."""
    from platformdirs import user_cache_path

    return Path(os.environ.get("DERMSEG_CACHE") or user_cache_path("dermseg")) / kind


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Holds an output folder for this run alone. The system lets go of the lock if the process is killed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is still writing to {folder}. Wait for it, or choose a new folder.") from None
    with lock:
        yield


def has_content(folder: Path) -> bool:
    """Whether the folder holds anything but hidden files."""
    return folder.exists() and any(not path.name.startswith(".") for path in folder.iterdir())


def require_new_folder(folder: Path) -> None:
    if folder.is_file() or has_content(folder):
        raise InputError(f"{folder} is not empty, and nothing is overwritten. Choose a new folder.")
