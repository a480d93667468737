"""Tables of cases as spreadsheets save them, and tables of results that spreadsheets open safely."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import InputError
from ..core.formats import PathLike
from .atomic import replacing

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]
    folder: Path

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def path(self, column: str) -> Path | None:
        """The cell as a path, relative to the table's folder. Windows separators work everywhere."""
        text = self.text(column)
        return self.folder / Path(text.replace("\\", "/")).expanduser() if text else None

    def number(self, column: str, unit: str) -> float | None:
        """The cell as a number with a decimal point or comma, perhaps followed by its unit."""
        text = self.text(column)
        if text.lower() in ("", "na", "n/a", "nan", "null", "-"):
            return None
        found = re.fullmatch(rf"\+?(\d+(?:[.,]\d*)?(?:e[+-]?\d+)?)\s*(?:{unit})?", text, re.IGNORECASE)
        if found is None:
            raise InputError(f"Line {self.line}: the {column} '{text}' is not a number of {unit}.")
        return float(found[1].replace(",", "."))


def read_table(path: PathLike, columns: Mapping[str, Sequence[str]], folder: PathLike | None = None) -> list[Row]:
    """The rows below the header. `columns` maps each name to its other spellings; the first is required."""
    path = Path(path).expanduser()
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"The table cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError("The table is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    names = {_plain(spelling): name for name, others in columns.items() for spelling in (name, *others)}
    key = next(iter(columns))
    delimiter = _delimiter(text, names, key)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    start = next(i for i, (_, cells) in enumerate(lines) if key in [names.get(_plain(cell)) for cell in cells])
    header = [names.get(_plain(cell), "") for cell in lines[start][1]]
    for name in columns:
        if header.count(name) > 1:
            raise InputError(f"The table has more than one column for '{name}'. Keep one.")
    rows = []
    for line, cells in lines[start + 1 :]:
        if any(cells[len(header) :]):
            raise InputError(f"Line {line} has more cells than the header. Quote cells that hold '{delimiter}'.")
        if any(cells) and cells != lines[start][1]:
            rows.append(Row(line, dict(zip(header, cells)), Path(folder or path.parent).expanduser()))
    return rows


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _delimiter(text: str, names: Mapping[str, str], key: str) -> str:
    """The delimiter that gives the header most columns."""
    widths = {}
    for delimiter in ",;\t|":
        try:
            lines = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
            widths[delimiter] = next((len(cells) for cells in lines if key in [names.get(_plain(c)) for c in cells]), 0)
        except csv.Error as error:
            raise InputError(f"The table is not CSV: {error}.") from error
    if not any(widths.values()):
        raise InputError(f"The table has no header with a column named '{key}'.")
    return max(widths, key=widths.__getitem__)


def write_table(path: PathLike, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write UTF-8 CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(columns)
        for row in rows:
            cells = [row.get(name) for name in columns]
            writer.writerow([f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA_STARTS) else c for c in cells])
