"""Colours that the report and the Slicer panel share."""

from __future__ import annotations

STAYS = (70, 150, 215)
GOES = (235, 160, 60)
#: Signed surface distance in millimetres: blue where the result is too small, red where too large.
DISTANCE_STOPS = ((-5.0, (40, 80, 200)), (0.0, (240, 240, 240)), (5.0, (200, 30, 40)))
