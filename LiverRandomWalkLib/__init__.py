"""Liver segmentation in CT by learned seeds and a random walker. Research software, not a medical device."""

from __future__ import annotations

import importlib
from typing import Any

__version__ = "0.1.0"

# Each name is imported on first use, so that the command line and Slicer start at once.
_HOMES = {
    "Cancelled": "core.errors",
    "InputError": "core.errors",
    "OutputError": "core.errors",
    "LiverRandomWalkError": "core.errors",
    "Grid": "core.grid",
    "Result": "core.result",
    "Volume": "core.volume",
    "read": "case.scans",
    "random_walker": "walker.plain",
    "Metrics": "analysis.metrics",
    "segment": "case.session",
    "write": "case.export",
    "make_phantom": "phantom",
    "volumetry": "case.planning",
    "resect": "case.planning",
    "write_report": "case.planning",
    "Patient": "analysis.clinical",
    "Plane": "core.plan",
    "Plan": "core.plan",
    "write_plan": "io.plans",
    "batch": "batches.run",
    "evaluate": "case.planning",
    "read_result": "case.saved",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
