"""Tables with a row per photo, as spreadsheets save them."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

from custom_nets.data.discovery import name_key
from custom_nets.errors import InputError
from custom_nets.imaging.pictures import SUFFIXES, stem

type Table = dict[str, dict[str, str]]


def photo_key(cell: str) -> str:
    """A photo's name in a table, with or without its extension, as `Table` is keyed."""
    name = cell.strip().replace("\\", "/")
    return name_key(str(Path(name).with_name(stem(Path(name))).as_posix()) if name.lower().endswith(SUFFIXES) else name)


def read_table(path: Path, names: Collection[str]) -> Table:
    """The rows of the photos in `names`, by `photo_key`, under lower-case column names.

    The separator and the id column are those that find the most of these photos, so neither needs a fixed name.
    The header is the first of the fullest rows above the first photo, which passes over a title.
    """
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    keys = {photo_key(name) for name in names}

    def found(cell: str) -> str | None:
        key = photo_key(cell)
        return next((k for k in (key, key.rpartition("/")[2]) if k in keys), None)

    best: tuple[int, int, list[list[str]]] = (0, 0, [])
    for separator in ",;\t|":
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=separator)]
        rows = [row for row in rows if any(row)]
        for column in range(max(map(len, rows), default=0)):
            count = len({found(row[column]) for row in rows if len(row) > column} - {None})
            best = max(best, (count, column, rows), key=lambda candidate: candidate[0])
    count, id_column, rows = best
    if not count:
        return {}

    ids = [found(row[id_column]) if len(row) > id_column else None for row in rows]
    above = rows[: next(index for index, key in enumerate(ids) if key)]
    if not above:
        raise InputError(f"{path} has no header. Add a first row that names the columns.")
    header = [name.lower() for name in max(above, key=lambda row: sum(map(bool, row)))]
    table: Table = {}
    for key, row in zip(ids, rows, strict=True):
        if key is None:
            continue
        if any(row[len(header) :]):
            raise InputError(f"{path}: the row of {row[id_column]} has more cells than the header has columns.")
        cells = {name: cell for i, (name, cell) in enumerate(zip(header, row, strict=False)) if name and i != id_column}
        if table.setdefault(key, cells) != cells:
            raise InputError(f"{path} has two different rows for {row[id_column]}. Keep one.")
    return table
