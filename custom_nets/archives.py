"""Unpacking a zip that someone else made."""

import shutil
import tempfile
import zipfile
from pathlib import Path

from custom_nets.errors import InputError


def unpack(archive: Path, folder: Path) -> None:
    """Makes `folder`, whole or not at all. An archive with a member that points outside it is refused."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with zipfile.ZipFile(archive) as zipped, tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            partial = Path(scratch, "unpacked").resolve()
            for name in zipped.namelist():
                if not (partial / name.replace("\\", "/")).resolve().is_relative_to(partial):
                    raise InputError(f"{archive} was not unpacked: its member {name!r} points outside its folder.")
            if sum(member.file_size for member in zipped.infolist()) > shutil.disk_usage(scratch).free:
                raise InputError(f"{archive} was not unpacked: there is not enough room in {folder.parent}.")
            zipped.extractall(partial)
            try:
                partial.rename(folder)
            except OSError:
                if not folder.is_dir():  # Else another process has just unpacked the same.
                    raise
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive} is not a whole zip file: {error}.") from error
