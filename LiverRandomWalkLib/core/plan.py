"""What an operation is to remove."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .border import Border, Points, as_points
from .errors import InputError
from .operations import LIVERS, OPERATIONS, ROMAN, SIDES, segments_of, wedges_of

FORMAT = 1
_SHEET_REACH_MM = 90.0


@dataclass(frozen=True)
class Plane:
    """An unbounded plane through `point` (LPS, mm), bent through any `pins`. Its front is where `normal` points."""

    point: tuple[float, ...]
    normal: tuple[float, ...]
    pins: Points = ()

    def __post_init__(self) -> None:
        has_three = all(len(triple) == 3 for triple in (self.point, self.normal, *self.pins))
        if not (has_three and np.isfinite([self.point, self.normal, *self.pins]).all() and any(self.normal)):
            raise InputError("A plane needs a point and a normal of three numbers each; the normal must not be zero.")
        for name in ("point", "normal"):
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))
        object.__setattr__(self, "pins", as_points(self.pins))

    @property
    def unit_normal(self) -> np.ndarray:
        return np.array(self.normal) / np.linalg.norm(self.normal)

    def border(self, key: str = "") -> Border:
        return Border.flat(key, self.point, self.unit_normal, _SHEET_REACH_MM).pinned(self.pins)


@dataclass(frozen=True)
class Plan:
    """Segments, wedges and one side of the planes go together.

    `remove` is an operation's name or some segments, and `wedges` gives a margin in mm for each
    lesion's number. `keep` is the side of the planes that stays. `liver` sets the smallest remnant.
    """

    remove: Any = ()  # becomes the segments' numbers
    wedges: Any = ()  # becomes pairs
    planes: tuple[Plane, ...] = ()
    keep: str = ""
    liver: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "remove", segments_of(self.remove))
        object.__setattr__(self, "wedges", wedges_of(self.wedges))
        object.__setattr__(self, "planes", tuple(self.planes))
        if self.planes and self.keep not in SIDES:
            raise InputError(f"Planes need the side that stays: {', '.join(SIDES)}.")
        if self.liver and self.liver not in LIVERS:
            raise InputError(f"There is no kind of liver '{self.liver}'. Choose one of: {', '.join(LIVERS)}.")

    def __bool__(self) -> bool:
        return bool(self.remove or self.wedges or self.planes)

    def __str__(self) -> str:
        steps = []
        if self.remove:
            listed = ", ".join(ROMAN[number - 1] for number in self.remove)
            names = (f"{own.name} ({listed})" for own in OPERATIONS.values() if own.segments == self.remove)
            steps.append(next(names, f"Resection of segment{'s' if len(self.remove) > 1 else ''} {listed}"))
        steps += [f"Wedge around lesion {number} with {margin_mm:g} mm" for number, margin_mm in self.wedges]
        if self.planes:
            kind = "bent cut" if any(plane.pins for plane in self.planes) else "plane"
            cuts = f"{len(self.planes)} {kind}s" if len(self.planes) > 1 else f"a {kind}"
            steps.append(f"Resection along {cuts}")
        return " + ".join(steps)

    @property
    def checksum(self) -> int:
        """Is 0 without a plan, and changes with it."""
        return zlib.crc32(json.dumps(self.summary()).encode()) if self else 0

    def summary(self) -> dict[str, Any]:
        """The plan as JSON takes it."""
        planes = [
            {**vars(p), "point": as_points([p.point], 3)[0], "normal": as_points([p.normal], 6)[0]} for p in self.planes
        ]
        return {**vars(self), "planes": planes, "keep": self.keep if planes else "", "format": FORMAT}

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any]) -> Plan:
        if summary["format"] > FORMAT:
            raise InputError("The plan was saved by a newer LiverRandomWalk. Update this one.")
        planes = tuple(Plane(**plane) for plane in summary["planes"])
        return cls(summary["remove"], summary["wedges"], planes, summary["keep"], summary["liver"])
