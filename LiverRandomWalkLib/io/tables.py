"""Tables of cases as spreadsheets save them, and tables of results that spreadsheets open safely."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from ..core.errors import InputError
from .paths import resolved

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets save
_DELIMITERS = ",;\t|"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = r"[+-]?\d+(?:[.,]\d*)?(?:e[+-]?\d+)?"


@dataclass(frozen=True)
class Row:
    line: int
    cells: Mapping[str, str]  # by heading, as typed
    headings: Mapping[str, str]  # the heading of each column that was asked for and is there
    folder: Path

    def text(self, column: str) -> str:
        return self.cells.get(self.headings.get(column, ""), "")

    def path(self, column: str) -> Path | None:
        """The cell as a path, which may start from the table's folder. Windows separators work everywhere."""
        text = self.text(column).strip('"').replace("\\", "/")
        return resolved(text if text.startswith("~/") else self.folder / text) if text else None

    def number(self, column: str, units: Mapping[str, float]) -> float | None:
        """The cell times the factor of its unit. That is named in the cell or the heading, or else it is the first."""
        text = self.text(column).lower()
        if text in ("", "na", "n/a", "#n/a", "nan", "null", "-"):
            return None
        found = re.fullmatch(rf"({_NUMBER})\s*([a-z]*)", text)
        heading = _plain(self.headings[column])
        unit_of_heading = next((unit for unit in units if heading in (column + unit, f"{column}in{unit}")), "")
        unit = (found and found[2]) or unit_of_heading or next(iter(units))
        if found is None or unit not in units:
            raise InputError(f"Line {self.line}: the {column} '{self.text(column)}' is not a number of {unit}.")
        return float(found[1].replace(",", ".")) * units[unit]


def read_table(path: Path, columns: Mapping[str, Sequence[str]], folder: Path | None = None) -> list[Row]:
    """The rows below the header. `columns` maps each name to its other spellings; the first is required."""
    try:
        decoded = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=100).best()
    except OSError as error:
        raise InputError(f"The table cannot be read: {error.strerror}.") from error
    lines = list(io.StringIO(str(decoded or "").lstrip("\ufeff"), newline=""))
    required = next(iter(columns))
    spellings = set(map(_plain, (required, *columns[required])))
    start = next((n for n, line in enumerate(lines) if spellings & set(map(_plain, re.split("[,;\t|]", line)))), None)
    if start is None:
        raise InputError(f"The table has no header with a column named '{required}'. Save it as CSV with one.")
    delimiter = max(_DELIMITERS, key=re.sub(r'".*?"', "", lines[start]).count)
    (_, header), *records = _records(lines, start, delimiter)
    headings = {name: found for name, others in columns.items() if (found := _heading(name, others, header))}
    unique = [text if text and header.count(text) == 1 else f"{text} ({n})" for n, text in enumerate(header, 1)]
    rows = []
    for line, cells in records:
        if any(cells[len(header) :]):
            raise InputError(f"Line {line} has more cells than the header. Quote cells that hold '{delimiter}'.")
        if any(cells) and cells != header:
            named = {name: cell for name, text, cell in zip(unique, header, cells) if text or cell}
            rows.append(Row(line, named, headings, folder or path.parent))
    return rows


def encode_table(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> bytes:
    """UTF-8 CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO(newline="")
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(name)) for name in columns] for row in rows)
    return text.getvalue().encode("utf-8", "replace")


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not re.fullmatch(_NUMBER, cell)
    return f"'{cell}" if is_formula else cell


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def _records(lines: list[str], start: int, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first line number and the cells of each record. A stray quote would swallow the rows after it."""
    stripped = (line.rstrip(" \r\n") + "\n" for line in lines[start:])
    reader = csv.reader(stripped, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    records, line = [], start + 1
    try:
        for cells in reader:
            records.append((line, [cell.strip() for cell in cells]))
            later_lines = [text for cell in cells for text in cell.split("\n")[1:]]
            row_delimiters = len(records[0][1]) - 1
            if "" in later_lines[-1:] or any(text.count(delimiter) >= row_delimiters for text in later_lines):
                raise csv.Error("a quote is not closed")
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line} of the table cannot be read: {error}. Check its quotes.") from error
    return records


def _heading(name: str, other_spellings: Sequence[str], header: list[str]) -> str:
    """The heading that stands for a column, or "". Its own name comes before any other spelling."""
    own = [text for text in header if _plain(text) == name]
    found = own or [text for text in header if _plain(text) in map(_plain, other_spellings)]
    if len(found) > 1:
        raise InputError(f"The table has more than one column for '{name}' ({', '.join(found)}). Name one '{name}'.")
    return found[0] if found else ""
