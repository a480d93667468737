"""Formulas for the liver that a person of a given size is expected to have."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..core.errors import InputError

_RANGES = {
    "height_cm": ("height", 40, 250, "cm"),
    "weight_kg": ("weight", 2, 400, "kg"),
    "recipient_kg": ("recipient's weight", 2, 400, "kg"),
    "density_g_ml": ("density", 0.7, 1.3, "g/mL"),
}
#: Vauthey's line was fitted to adults, and turns negative below 0.63 m².
_ADULT_BSA_M2 = 1.1


@dataclass(frozen=True)
class Patient:
    """The scanned person's size and, if they are a donor, the recipient's weight and the graft's density."""

    height_cm: float | None = None
    weight_kg: float | None = None
    recipient_kg: float | None = None
    density_g_ml: float = 1.0

    def __post_init__(self) -> None:
        for field, (name, low, high, unit) in _RANGES.items():
            value = getattr(self, field)
            if value is not None and not low <= value <= high:
                raise InputError(f"A {name} of {value:g} is outside {low} to {high}. Give it in {unit}.")
        if self.height_cm and self.weight_kg and not 8 < self.weight_kg / (self.height_cm / 100) ** 2 < 100:
            raise InputError(f"{self.height_cm:g} cm and {self.weight_kg:g} kg do not fit. Check the units and order.")

    @property
    def bsa_m2(self) -> float | None:
        """Body surface area, by Mosteller."""
        return math.sqrt(self.height_cm * self.weight_kg / 3600) if self.height_cm and self.weight_kg else None

    @property
    def vauthey_ml(self) -> float | None:
        return -794.41 + 1267.28 * self.bsa_m2 if self.bsa_m2 and self.bsa_m2 >= _ADULT_BSA_M2 else None

    @property
    def urata_ml(self) -> float | None:
        return 706.2 * self.bsa_m2 + 2.4 if self.bsa_m2 else None

    def graft_percent(self, graft_ml: float) -> float | None:
        """The graft-to-recipient weight ratio."""
        return 100 * graft_ml * self.density_g_ml / (1000 * self.recipient_kg) if self.recipient_kg else None
