"""The figures of what a plan leaves and takes, and the verdict on it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.operations import LIVERS
from ..core.patch import Patch
from ..core.plan import Plan
from ..core.result import ESTIMATE, OK, REVIEW, Result
from ..core.structures import HEPATIC_VEINS, PORTAL_VEIN
from .clinical import Patient
from .planner import CUT, STAYS, Fate, Planner
from .volumetry import amount, left_out

#: Of the recipient's weight.
_SMALLEST_GRAFT_PERCENT = 0.8
_NARROWEST_MARGIN_MM = 1.0
#: Two experts' segments differ by about this many points of the liver.
_ESTIMATE_POINTS = 5.0


@dataclass(frozen=True)
class Resection:
    """`future_remnant_ml`, `graft_ml` and their ratios leave out accepted lesions and the veins that are drawn.

    Where the liver is cut off, the side that this affects is a lower bound, and ratios that need it are None.
    """

    operation: str
    remnant_ml: float
    resected_ml: float
    future_remnant_ml: float
    graft_ml: float
    remnant_percent: float | None  # of the whole liver
    measured_percent: float | None  # of the liver without lesions and veins
    standardised_percent: float | None  # of Vauthey's volume
    graft_percent: float | None  # of the recipient's weight
    density_g_ml: float
    liver: str  # a key of `LIVERS`, or "" if none was chosen
    minimum_percent: float | None
    lesions: tuple[Fate, ...]
    lesions_assessed: bool
    veins_left_out: bool
    lower_bound: bool
    remnant_lower_bound: bool
    resected_lower_bound: bool
    sides: tuple[str, str] | None  # what the sides of the planes that stay and go are called
    reasons: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        return REVIEW if self.reasons else OK

    def summary(self) -> dict[str, Any]:
        """As JSON takes it."""
        return {"status": self.status, **dataclasses.asdict(self)}

    def rows(self) -> list[tuple[str, str]]:
        """Names and values for people to read."""
        stays = amount(f"{self.remnant_ml:.0f} mL", self.remnant_lower_bound)
        goes = amount(f"{self.resected_ml:.0f} mL", self.resected_lower_bound)
        if self.remnant_percent is not None:
            stays, goes = f"{stays} ({self.remnant_percent:.1f} %)", f"{goes} ({100 - self.remnant_percent:.1f} %)"
        names = [f"Stays ({self.sides[0]} side)", f"Goes ({self.sides[1]} side)"] if self.sides else ["Stays", "Goes"]
        rows = [*zip(names, (stays, goes))]
        rows.append(("Future liver remnant", amount(f"{self.future_remnant_ml:.0f} mL", self.remnant_lower_bound)))
        for name, percent in (("measured", self.measured_percent), ("standardised", self.standardised_percent)):
            if percent is not None:
                rows.append((f"Remnant, {name}", f"{percent:.1f} %"))
        if self.measured_percent is None:
            rows.append(("Remnant, measured", "not given: the liver is cut off"))
        if self.minimum_percent is not None:
            rows.append((f"Minimum, {LIVERS[self.liver].name}", f"{self.minimum_percent:g} %"))
        if self.liver == "donor":
            rows.append(("Graft", amount(f"{self.graft_ml:.0f} mL", self.resected_lower_bound)))
        if self.graft_percent is not None:
            rows.append((f"Graft to recipient, at {self.density_g_ml:.2f} g/mL", f"{self.graft_percent:.2f} %"))
        return rows


def resection_of(planner: Planner, plan: Plan, patient: Patient = Patient()) -> Resection:
    result, outcome = planner.result, planner.outcome(plan)
    remnant_is_cut, resected_is_cut = (_is_cut_off(part, result) for part in (outcome.remnant, outcome.removed))
    functional_ml, graft_ml = planner.total_ml - planner.lost_ml, outcome.removed_ml - outcome.lost_removed_ml
    remnant_ml, future_ml = planner.total_ml - outcome.removed_ml, functional_ml - graft_ml
    liver = plan.liver or ("donor" if patient.recipient_kg else "")

    def percent(ml: float, of_ml: float | None, is_withheld: bool) -> float | None:
        return 100 * ml / of_ml if of_ml and not is_withheld else None

    resection = Resection(
        operation=str(plan),
        remnant_ml=remnant_ml,
        resected_ml=outcome.removed_ml,
        future_remnant_ml=future_ml,
        graft_ml=graft_ml,
        remnant_percent=percent(remnant_ml, planner.total_ml, result.cut_off),
        measured_percent=percent(future_ml, functional_ml, result.cut_off),
        standardised_percent=percent(future_ml, patient.vauthey_ml, remnant_is_cut),
        graft_percent=None if resected_is_cut else patient.graft_percent(graft_ml),
        density_g_ml=patient.density_g_ml,
        liver=liver,
        minimum_percent=LIVERS[liver].minimum_percent if liver else None,
        lesions=outcome.fates,
        lesions_assessed=result.are_lesions_assessed,
        veins_left_out=PORTAL_VEIN in result.segmentation or HEPATIC_VEINS in result.segmentation,
        lower_bound=result.cut_off,
        remnant_lower_bound=remnant_is_cut,
        resected_lower_bound=resected_is_cut,
        sides=None if plan.remove or plan.wedges else outcome.sides,
    )
    is_estimate = bool(plan.remove) and not result.segments_checked
    reasons = (*_lesion_doubts(resection, result), *outcome.doubts, *_size_doubts(resection, is_estimate))
    notes = (_basis(resection), *planner.supply.unchecked(), *([ESTIMATE] if is_estimate else []))
    return dataclasses.replace(resection, reasons=reasons, notes=notes)


def _is_cut_off(part: Patch, result: Result) -> bool:
    """A result of format 1 does not say where its liver is cut off."""
    if not result.cut_points:
        return result.cut_off
    return bool(part.values_at(np.rint(part.grid.indices(np.array(result.cut_points))).astype(int)).any())


def _basis(resection: Resection) -> str:
    return f"Left out of the future liver remnant: {left_out(resection.lesions_assessed, resection.veins_left_out)}."


def _lesion_doubts(resection: Resection, result: Result) -> Iterator[str]:
    if not resection.lesions and not result.are_lesions_assessed:
        yield "No lesions have been marked or ruled out. Mark them, or confirm that there are none."
    for own in resection.lesions:
        name = f"{'Lesion candidate' if own.candidate else 'Lesion'} {own.number}"
        if own.fate == CUT:
            yield f"{name} is cut through."
        elif own.fate == STAYS:
            yield f"{name} stays in the remnant."
        elif (own.margin_mm or 0) < _NARROWEST_MARGIN_MM:
            yield f"{name} is removed with under {_NARROWEST_MARGIN_MM:g} mm of margin."


def _size_doubts(resection: Resection, is_estimate: bool) -> Iterator[str]:
    """A donor's remnant is judged against their own liver; any other by the lower of its two ratios."""
    ratios = [resection.measured_percent, None if resection.liver == "donor" else resection.standardised_percent]
    percent = min((ratio for ratio in ratios if ratio is not None), default=None)
    minimums = [kind.minimum_percent for kind in LIVERS.values()]
    if percent is None:
        yield "The remnant cannot be held against a minimum, since the liver is cut off."
    elif resection.liver and percent < LIVERS[resection.liver].minimum_percent:
        kind = LIVERS[resection.liver]
        yield f"The remnant is {percent:.1f} %, under the usual {kind.minimum_percent:g} % for a {kind.name}."
    elif not resection.liver and percent < min(minimums):
        yield f"The remnant is {percent:.1f} %, under the usual minimum for any liver."
    elif not resection.liver and percent < max(minimums):
        yield f"The remnant is {percent:.1f} %, which is too little for some livers. Choose the kind of liver."
    elif is_estimate and percent < (resection.minimum_percent or max(minimums)) + _ESTIMATE_POINTS:
        yield f"The remnant is {percent:.1f} %, too near the minimum for estimated segments. Check their borders."
    if resection.graft_percent is not None and resection.graft_percent < _SMALLEST_GRAFT_PERCENT:
        share = f"{resection.graft_percent:.2f} % of the recipient's weight"
        yield f"The graft is {share}, under the usual {_SMALLEST_GRAFT_PERCENT} %."
