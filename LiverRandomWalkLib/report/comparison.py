"""The report's section on how a result differs from a reference."""

from __future__ import annotations

import numpy as np

from ..analysis.metrics import Comparison
from ..analysis.surface_distance import DISTANCE_COLOURS, SurfaceDistances
from . import html
from .solid import Solid


def distance_colours(mm: np.ndarray) -> np.ndarray:
    stops, colours = [stop for stop, _ in DISTANCE_COLOURS], [colour for _, colour in DISTANCE_COLOURS]
    return np.column_stack([np.interp(mm, stops, channel) for channel in zip(*colours)])


def comparison_section(compared: Comparison, solid: Solid) -> str:
    distances = compared.distances
    assert distances is not None  # a report is never of an empty mask

    def paint(points: np.ndarray) -> np.ndarray:
        return distance_colours(distances.at(points))

    views = "front", "back"
    maps = [html.figure(solid.picture(view, paint, False), f"Surface distance, from the {view}") for view in views]
    figures = html.row(html.table(compared.metrics.rows()), _histogram(distances))
    return html.section("Against the reference", html.row(*maps), figures)


def _histogram(distances: SurfaceDistances) -> str:
    """Its bars have the map's colours, so it is the legend too."""
    centres, percent = distances.histogram()
    width, top = 300 / len(centres), 10 * np.ceil(percent.max() / 10)
    shapes = []
    for number, (mm, share, colour) in enumerate(zip(centres, percent, distance_colours(centres).astype(int).tolist())):
        x, height, fill = 35 + number * width, 150 * share / top, f"rgb{tuple(colour)}"
        place = f'x="{x:.1f}" y="{160 - height:.1f}" width="{width:.1f}" height="{height:.1f}"'
        shapes.append(f'<rect {place} fill="{fill}" stroke="#555" stroke-width="0.5"/>')
        shapes.append(f'<rect x="{x:.1f}" y="164" width="{width:.1f}" height="7" fill="{fill}"/>')
        if mm % 5 == 0:
            shapes.append(f'<text x="{x + width / 2:.1f}" y="184" text-anchor="middle">{mm:.0f}</text>')
    for tick in (0, top / 2, top):
        shapes.append(f'<text x="31" y="{163 - 150 * tick / top:.0f}" text-anchor="end">{tick:.0f} %</text>')
    caption = "Share of the surface by signed distance in mm. Red is outside the reference; end bars hold all beyond."
    plot = f'<svg viewBox="0 0 345 190" font-size="10" role="img">{"".join(shapes)}</svg>'
    return f"<figure>{plot}<figcaption>{caption}</figcaption></figure>"
