"""What a saved mask says of itself: status, reasons and origin, as short header fields."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping

import numpy as np

from ..core.errors import InputError
from ..core.result import Finding, Lesion, Result
from ..core.volume import Volume
from ..preprocess.morphology import bounds

FORMAT = 1
#: Starts the description of every mask that this program writes, and the name of each field.
SIGNATURE = "LiverRandomWalk"
DESCRIPTION = "Description"


def fields_of(result: Result, labels: np.ndarray) -> dict[str, str]:
    """One JSON value a field, since MetaImage cuts long ones short."""
    values: dict[str, object] = {
        "format": FORMAT,
        "status": result.status,
        "method": result.method,
        "model_version": result.model_version,
        "seeds_edited": result.seeds_edited,
        "hand_edited": result.hand_edited,
        "lesions_sought": result.lesions is not None,
        "cut_off": result.cut_off,
        "checksum": _checksum(labels),
    }
    for number, finding in enumerate(result.findings):
        values[f"reason{number}"], values[f"place{number}"] = finding.text[:240], finding.point
    values.update({f"lesion{number}": vars(lesion) for number, lesion in enumerate(result.lesions or ())})
    fields = {f"{SIGNATURE}_{name}": json.dumps(value) for name, value in values.items()}
    return {DESCRIPTION: description_of(result), **fields}


def description_of(result: Result) -> str:
    return f"{SIGNATURE} {result.method}, status {result.status}"


def result_in(fields: Mapping[str, str], labels: Volume) -> tuple[Result, bool] | None:
    """The stored facts, without measurements, and whether the voxels are still those they describe."""
    try:
        values = {
            name[len(SIGNATURE) + 1 :]: json.loads(text)
            for name, text in fields.items()
            if name.startswith(f"{SIGNATURE}_")
        }
        if not values:
            return None
        if values["format"] > FORMAT:
            raise InputError("The mask was written by a newer LiverRandomWalk. Update this one.")
        reasons, lesions = (
            range(sum(name.rstrip("0123456789") == stem for name in values)) for stem in ("reason", "lesion")
        )
        stored = Result(
            values["method"],
            tuple(Finding(values[f"reason{i}"], values[f"place{i}"] and tuple(values[f"place{i}"])) for i in reasons),
            lesions=tuple(Lesion.from_json(values[f"lesion{i}"]) for i in lesions)
            if values["lesions_sought"]
            else None,
            cut_off=values["cut_off"],
            model_version=values["model_version"],
            seeds_edited=values["seeds_edited"],
            hand_edited=values.get("hand_edited", False),
        )
        return stored, values["checksum"] == _checksum(labels.voxels)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("The status in the mask's header is damaged. Segment the scan again.") from error


def _checksum(labels: np.ndarray) -> int:
    """Of the liver and its lesions."""
    part = labels[bounds(labels)]
    part = part * (part <= 2)
    return zlib.crc32(np.ascontiguousarray(part[bounds(part)]).data)
