"""The tables and the page of a batch."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ..analysis.parts import PARTS
from ..core.errors import OutputError
from ..core.structures import STRUCTURES
from ..io.atomic import Output, digest_of, sealed
from ..io.tables import encode_table
from ..report.cohort import cohort_page
from .ledger import PAGE, RESULTS, SKIPPED, STATE, Entry, read_json, set_aside, write_json
from .task import Row, Task

COLUMNS = (
    *("input", "output", "status", "reasons", "corrected", "approved_by", "approved_on", "liver_ml", "lower_bound"),
    *("lesion_ml", "lesion_free_ml", "lesion_candidates", "candidate_ml", "mean_hu", "sd_hu", "craniocaudal_mm"),
    *("lesion_percent", "parenchyma_hu", "spleen_hu", "liver_minus_spleen_hu", "fat", "segments_checked"),
    *("bsa_mosteller_m2", "standard_vauthey_ml", "standard_urata_ml"),
    *("reference_ml", "dice", "voe", "rvd", "asd_mm", "hd95_mm", "msd_mm", "sliver07"),
    *("series", "spacing_mm", "method", "model_version", "notes"),
)
#: Rows in Python also hold these.
_UNLISTED = ("path", "files", "chosen_series", "thumbnail", "mask", "structures_ml", "parts", "height_cm", "weight_kg")


def with_own_columns(task: Task, row: Row) -> Row:
    """The row with the user's id and columns. One that is named like a result gets `table_` before it."""
    taken = {"id", *COLUMNS, *_UNLISTED, *(f"{structure.key}_ml" for structure in STRUCTURES)}
    taken.update(f"{part}_{figure}" for part in PARTS for figure in ("ml", "percent", "functional_ml"))
    own = {f"table_{name}" if name in taken else name: cell for name, cell in task.columns.items()}
    return {**row, **own, "id": task.id, "height_cm": task.height_cm, "weight_kg": task.weight_kg}


class ResultFiles:
    """Writes the three files, unless one of that name is someone else's or was changed."""

    def __init__(self, folder: Path, source: Path, overwrite: bool, entries: list[Entry]) -> None:
        self.folder, self.source, self.overwrite = folder, source, overwrite
        self.record = folder / STATE / "tables.json"
        self.known: list[str] = read_json(self.record).get("written", [])
        is_format_1 = not self.known and any(entry.written and not entry.fingerprint for entry in entries)
        for name in (RESULTS, PAGE, SKIPPED):
            if is_format_1 and name != SKIPPED and (folder / name).exists() and folder / name != source:
                set_aside(folder / name, folder)  # format 1 kept no record of whether they were changed
            try:
                self._output(name).check()
            except OutputError as error:
                raise OutputError(f"{name}: {error}") from error

    def save(self, tasks: list[Task], rows: list[Row], skipped: Mapping[str, str]) -> None:
        own = dict.fromkeys(name for task in tasks for name in with_own_columns(task, {}) if name not in _UNLISTED)
        ids = ["id"] if any(task.id for task in tasks) else []
        columns = [*ids, *(name for name in own if name != "id"), *COLUMNS]
        columns += [name for row in rows for name in row.get("parts", ())]
        columns += [f"{key}_ml" for row in rows for key in row.get("structures_ml", ())]
        columns = list(dict.fromkeys(columns))
        left_out = [{"path": path, "reason": skipped[path]} for path in sorted(skipped)]
        tables = {RESULTS: encode_table(columns, rows), SKIPPED: encode_table(("path", "reason"), left_out)}
        # They are entered before they are written, so that an interruption cannot make them look like another's.
        on_disk = {digest_of((self.folder / name).read_bytes()) for name in tables if (self.folder / name).is_file()}
        self.known = [*on_disk.intersection(self.known), *map(digest_of, tables.values())]
        write_json(self.record, {"written": self.known})
        for name, content in tables.items():
            self._output(name).write(content)
        self._output(PAGE).write(sealed(cohort_page(rows, len(tasks), skipped).encode("utf-8", "replace")))

    def _output(self, name: str) -> Output:
        return Output(self.folder / name, [self.source], self.overwrite, self.known)
