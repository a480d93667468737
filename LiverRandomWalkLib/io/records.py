"""A result's record as header fields: one short JSON value each, since MetaImage cuts long ones short."""

from __future__ import annotations

import dataclasses
import itertools
import json
import re
import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.errors import InputError
from ..core.patch import bounds
from ..core.result import REVIEW, Record, Result

if TYPE_CHECKING:
    from .segments import Reading

#: Starts the description of every mask that this program writes, and the name of each field.
SIGNATURE = "LiverRandomWalk"
DESCRIPTION = "Description"
#: Lists the files beside the mask that hold further structures.
BESIDE = f"{SIGNATURE}_beside"
#: ITK keeps this field, and little else, when it writes a file again or converts it.
_ITK_NOTES = "ITK_FileNotes"
#: Up to version 5.3, ITK keeps only this field of a NIfTI file. Its 23 letters hold the description in these words.
BRIEF = "aux_file"
_BRIEF_WORDS = {f"{SIGNATURE} ": "LRW ", "supplied mask": "supplied", ", status ": ":", ", lesions accepted": "+"}
#: The entries of these lists and maps are numbered fields with these names.
_LISTS = {
    "reasons": "reason",
    "reason_points_lps": "place",
    "reasons_last": "lasts",
    "lesions": "lesion",
    "structures": "structure",
    "omissions": "omission",
    "borders": "border",
    "pins": "pin",
    "rejected": "rejected",
    "cut_points": "cut",
}
_MAPS = {"structures_ml": "volume", "fingerprint": "fingerprint"}
_LONGEST_REASON = 300
_LOST_REASONS = "The mask was for review when it was segmented, and another program has dropped the reasons. Check it."


def description_of(record: Record) -> str:
    """The little that must outlast another program's saving the file: where it is from, and what is in doubt."""
    accepted = ", lesions accepted" if record.lesions and not record.has_candidates else ""
    return f"{SIGNATURE} {record.method}, status {record.status}{accepted}"


def brief(description: str) -> str:
    for word, short in _BRIEF_WORDS.items():
        description = description.replace(word, short)
    return description


def fields_of(result: Result) -> dict[str, str]:
    values = {**result.summary(), "fingerprint": result.segmentation.fingerprint(), "scan": result.scan_checksum}
    values["lesions_sought"] = result.lesions is not None
    values["reasons"] = [text[:_LONGEST_REASON] for text in result.reasons]
    del values["notes"]  # they are of how the scan was read
    for name, stem in {**_LISTS, **_MAPS}.items():
        entries = values.pop(name).items() if name in _MAPS else values.pop(name) or []
        values.update({f"{stem}{number}": entry for number, entry in enumerate(entries)})
    fields = {f"{SIGNATURE}_{name}": json.dumps(value) for name, value in values.items()}
    return {DESCRIPTION: description_of(result), _ITK_NOTES: description_of(result), **fields}


def is_ours(fields: Mapping[str, str]) -> bool:
    return _description(fields) is not None


def has_record(fields: Mapping[str, str]) -> bool:
    return f"{SIGNATURE}_format" in fields


def record_in(fields: Mapping[str, str]) -> Record | None:
    """The stored record or, if another program has dropped it, what its description still tells."""
    description = _description(fields)
    if not has_record(fields):
        if description is None:
            return None
        record = Record(description[1])
        return record.with_finding(_LOST_REASONS) if description[2] == REVIEW else record
    try:
        values = _values(fields)
        lesions = values["lesions"] if values["lesions_sought"] else None
        return Record.from_summary({"liver_ml": 0, **values, "notes": [], "lesions": lesions})
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("The status in the mask's header is damaged. Segment the scan again.") from error


def with_stored_state(reading: Reading, fields: Mapping[str, str]) -> Reading:
    """The reading with what tells whether its masks have changed since they were written."""
    description = _description(fields)
    if not has_record(fields):
        if description is None:
            return reading
        return dataclasses.replace(reading, is_changed=True, has_candidates=not description[3])
    values = _values(fields)
    if values["format"] == 1:
        labels = reading.masks.labels()
        labels *= labels <= 2
        checksum = zlib.crc32(np.ascontiguousarray(labels[bounds(labels)]).data)
        return dataclasses.replace(reading, is_changed=checksum != values["checksum"])
    return dataclasses.replace(reading, fingerprint=values["fingerprint"], scan_checksum=values["scan"])


def _description(fields: Mapping[str, str]) -> re.Match[str] | None:
    spelt_out = fields.get(BRIEF, "")
    for word, short in _BRIEF_WORDS.items():
        spelt_out = spelt_out.replace(short, word)
    texts = " ".join([*(fields.get(name, "") for name in (DESCRIPTION, _ITK_NOTES, "descrip")), spelt_out])
    return re.search(rf"{SIGNATURE} ([\w ]+), status (\w+)(, lesions accepted)?", texts)


def _values(fields: Mapping[str, str]) -> dict[str, Any]:
    prefix = f"{SIGNATURE}_"
    values = {name[len(prefix) :]: json.loads(text) for name, text in fields.items() if name.startswith(prefix)}
    for name, stem in {**_LISTS, **_MAPS}.items():
        numbered = itertools.takewhile(values.__contains__, (f"{stem}{n}" for n in itertools.count()))
        entries = [values[field] for field in numbered]
        values[name] = dict(entries) if name in _MAPS else entries
    return values
