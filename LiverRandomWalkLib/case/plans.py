"""Plans in any form, and their parts as masks."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import Union

from ..analysis.planner import Planner
from ..core.formats import PathLike
from ..core.patch import Patch
from ..core.plan import Plan, Plane
from ..core.result import Result
from ..core.structures import REMNANT, RESECTED, Structure, single_lesion
from ..io.markups import read_planes
from ..io.plans import read_plan

Planes = Union[PathLike, Sequence[Union[Plane, PathLike]]]
AnyPlan = Union[Plan, PathLike, None]


def as_plan(plan: AnyPlan, result: Result, planes: Planes = (), keep: str = "") -> Plan:
    """A plan or its file, with further planes, or the `.mrk.json` files of some."""
    if not isinstance(plan, Plan):
        plan = Plan() if plan is None else read_plan(plan, result.lesions)
    added = [plane for item in _listed(planes) for plane in ([item] if isinstance(item, Plane) else read_planes(item))]
    return dataclasses.replace(plan, planes=(*plan.planes, *added), keep=keep or plan.keep)


def files_of(plan: AnyPlan, planes: Planes = ()) -> list[PathLike]:
    return [item for item in (plan, *_listed(planes)) if isinstance(item, (str, os.PathLike))]


def masks_of_plan(result: Result, plan: Plan) -> dict[Structure, Patch]:
    """The remnant, the resected part and each lesion."""
    planner = Planner(result)
    split = planner.split(plan)
    lesions = {single_lesion(number): mask for number, mask in sorted(planner.lesions.items())}
    return {REMNANT: split.remnant.trimmed(), RESECTED: split.removed.trimmed(), **lesions}


def _listed(planes: Planes) -> Sequence[Plane | PathLike]:
    return [planes] if isinstance(planes, (str, os.PathLike)) else planes
