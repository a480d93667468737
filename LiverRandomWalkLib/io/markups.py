"""Planes from Slicer's `.mrk.json`."""

from __future__ import annotations

import json

import numpy as np

from ..core.errors import InputError
from ..core.formats import PathLike
from ..core.plan import Plane
from .paths import resolved

_TO_LPS = {"LPS": (1, 1, 1), "RAS": (-1, -1, 1)}
_TO_MM = {"mm": 1.0, "um": 0.001}


def read_planes(path: PathLike) -> list[Plane]:
    """Every plane in the file. Slicer saves them without their parent transform."""
    try:
        markups = [item for item in json.loads(resolved(path).read_bytes())["markups"] if item["type"] == "Plane"]
        planes = [_plane(item) for item in markups]
    except OSError as error:
        raise InputError(f"The planes file cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise InputError("The planes file is not a markups file with a plane. Save one as .mrk.json.") from error
    if not planes:
        raise InputError("The markups file holds no plane. Save a plane, not points or a curve.")
    return planes


def _plane(item: dict) -> Plane:
    placed = [point for point in item.get("controlPoints", []) if point.get("positionStatus", "defined") == "defined"]
    if len(placed) < (3 if item.get("planeType") in ("threePoints", "planeFit") else 1):
        raise InputError("A plane in the markups file was never placed. Place it in Slicer and save it again.")
    signs, unit = np.array(_TO_LPS[item.get("coordinateSystem", "LPS")], float), item.get("coordinateUnits", "mm")
    scale = _TO_MM[unit if isinstance(unit, str) else unit[0]]
    return Plane(tuple((signs * item["center"] * scale).tolist()), tuple((signs * item["normal"]).tolist()))
