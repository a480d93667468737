"""The figures of what a cut leaves and takes."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.result import Result
from ..core.structures import LIVER
from .clinical import Patient
from .cuts import Cut, Runs
from .lesions import accepted_lesions
from .volumetry import NOT_ASSESSED, amount


@dataclass(frozen=True)
class Resection:
    """`future_remnant_ml` and the ratios leave out accepted lesions. A cut-off liver has no ratios."""

    remnant_ml: float
    resected_ml: float
    future_remnant_ml: float
    remnant_percent: float | None  # of the whole liver
    measured_percent: float | None  # of the lesion-free liver
    standardised_percent: float | None  # of Vauthey's volume
    graft_percent: float | None  # of the recipient's weight; the graft is the resected side
    density_g_ml: float
    lesions_assessed: bool
    lower_bound: bool

    def rows(self) -> list[tuple[str, str]]:
        """Names and values for people to read."""
        volumes_ml = self.remnant_ml, self.resected_ml, self.future_remnant_ml
        stays, goes, future = (amount(f"{ml:.0f} mL", self.lower_bound) for ml in volumes_ml)
        if self.remnant_percent is not None:
            stays, goes = f"{stays} ({self.remnant_percent:.1f} %)", f"{goes} ({100 - self.remnant_percent:.1f} %)"
        lesions = "without lesions" if self.lesions_assessed else NOT_ASSESSED
        rows = [("Side that stays", stays), ("Side that goes", goes), ("Future liver remnant", f"{future}, {lesions}")]
        if self.lower_bound:
            return [*rows, ("Remnant ratios", "not given: the liver is cut off")]
        ratios = (
            ("Remnant, measured", self.measured_percent, 1),
            ("Remnant, standardised (Vauthey)", self.standardised_percent, 1),
            (f"Graft-to-recipient weight ratio, at {self.density_g_ml:.2f} g/mL", self.graft_percent, 2),
        )
        return rows + [(name, f"{value:.{digits}f} %") for name, value, digits in ratios if value is not None]


class Planner:
    """A result made ready for any number of cuts."""

    def __init__(self, result: Result) -> None:
        lesions = accepted_lesions(result)
        self.liver, self.lesions = Runs(result.segmentation[LIVER]), None if lesions is None else Runs(lesions)
        self.cut_off = result.cut_off

    def resection(self, cut: Cut, patient: Patient = Patient()) -> Resection:
        total_ml, resected_ml = self.liver.volume_ml, cut.removed_ml(self.liver)
        healthy_ml, graft_ml = total_ml, resected_ml
        if self.lesions is not None:
            healthy_ml, graft_ml = total_ml - self.lesions.volume_ml, resected_ml - cut.removed_ml(self.lesions)

        def percent(ml: float, of_ml: float | None) -> float | None:
            return 100 * ml / of_ml if of_ml and not self.cut_off else None

        return Resection(
            remnant_ml=total_ml - resected_ml,
            resected_ml=resected_ml,
            future_remnant_ml=healthy_ml - graft_ml,
            remnant_percent=percent(total_ml - resected_ml, total_ml),
            measured_percent=percent(healthy_ml - graft_ml, healthy_ml),
            standardised_percent=percent(healthy_ml - graft_ml, patient.vauthey_ml),
            graft_percent=None if self.cut_off else patient.graft_percent(graft_ml),
            density_g_ml=patient.density_g_ml,
            lesions_assessed=self.lesions is not None,
            lower_bound=self.cut_off,
        )
