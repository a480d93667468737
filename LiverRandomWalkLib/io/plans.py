"""Plans as files."""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError, OutputError
from ..core.formats import PathLike, suffix_of
from ..core.plan import Plan
from ..core.result import Lesion
from .atomic import Output, blank_seal, sealed
from .paths import resolved


def write_plan(plan: Plan, path: PathLike, lesions: Sequence[Lesion] | None = None, overwrite: bool = False) -> None:
    """With the result's `lesions`, the file notes where each wedge lies, so that it cannot meet another lesion."""
    if suffix_of(path) != ".json":
        raise OutputError("A plan's name must end in .json.")
    places = [[lesion.number, *lesion.point] for lesion in lesions or () if lesion.number in dict(plan.wedges)]
    text = json.dumps({**plan.summary(), "wedge_places": places, "seal": blank_seal(corrected=True)}, indent=1)
    Output(path, overwrite=overwrite).write(sealed(text.encode()))


def read_plan(path: PathLike, lesions: Sequence[Lesion] | None = None) -> Plan:
    """Raises `InputError` if a wedge was planned for another lesion than the one that now has its number."""
    try:
        stored = json.loads(resolved(path).read_bytes())
        plan, places = Plan.from_summary(stored), {number: point for number, *point in stored.get("wedge_places", [])}
    except OSError as error:
        raise InputError(f"The plan cannot be read: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError("The file is damaged, or is no plan. Save the plan from Slicer again.") from error
    for lesion in lesions or ():
        if np.linalg.norm(np.subtract(places.get(lesion.number, lesion.point), lesion.point)) > lesion.diameter_mm:
            raise InputError(
                f"The plan's lesion {lesion.number} lies elsewhere than this mask's. Use the plan's own mask."
            )
    return plan
