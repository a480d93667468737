"""The report of one case."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core import palette
from ..core.planes import Plane, front_depth_mm
from ..core.result import STATUS_MEANINGS, Result
from ..core.volume import Volume
from ..measurement.metrics import Comparison
from ..measurement.resection import Resection
from ..measurement.surface_distance import SurfaceDistances
from ..measurement.volumetry import NOT_ASSESSED, Volumetry
from . import html
from .slices import overview
from .solid import Solid

_LISTED_LESIONS = 25
_THRESHOLDS = (
    "Usual minimum remnants, which vary by centre: 20 % in a normal liver, 30 % after long chemotherapy and in a "
    "living donor, 40 % with fibrosis or cirrhosis. A graft under 0.8 % of the recipient's weight is small."
)


@dataclass(frozen=True, eq=False)
class Contents:
    case: str
    scan: Volume
    result: Result
    volumetry: Volumetry
    planes: Sequence[Plane]
    resection: Resection | None
    reference: Volume | None
    comparison: Comparison | None


def render(contents: Contents) -> str:
    result, labels = contents.result, contents.result.cropped()
    solid = Solid(labels)
    key = (
        "Liver in orange"
        + ", lesions in green" * bool(result.lesions)
        + ", reference in blue" * (contents.reference is not None)
    )
    body = [
        html.paragraph(f"{result.status}: {STATUS_MEANINGS[result.status]}", result.status),
        html.bullets(result.reasons),
        html.row(
            html.section("Volumes", html.table(contents.volumetry.rows())),
            html.section("Source", html.table(_source(contents))),
        ),
        *map(html.paragraph, result.notes),
        html.section(
            "Slices",
            html.figure(
                overview(contents.scan, labels, reference=contents.reference),
                f"{key}. The patient's right is on the left.",
            ),
        ),
        html.section(
            "3D view",
            html.row(
                *(
                    html.figure(solid.picture(view), f"From {name}")
                    for view, name in (("front", "the front"), ("below", "below"))
                )
            ),
        ),
        _lesions(result),
    ]
    if contents.resection is not None:
        body.append(_resection(contents.resection, contents.planes, solid))
    if contents.comparison is not None:
        body.append(_comparison(contents.comparison, solid))
    return html.document(f"Liver volumetry: {contents.case or 'unnamed case'}", body)


def _source(contents: Contents) -> list[tuple[str, str]]:
    scan, result = contents.scan, contents.result
    return [
        ("Series", scan.series.name if scan.series else f"{scan.grid.shape[0]} slices"),
        ("Spacing", f"{scan.grid.spacing_text} mm"),
        ("Method", result.method),
        ("Model version", result.model_version or "none"),
        ("Seeds edited", "yes" if result.seeds_edited else "no"),
    ]


def _lesions(result: Result) -> str:
    if not result.lesions:
        found = (
            "No candidates were found, which does not rule lesions out"
            if result.lesions is not None
            else "None were looked for"
        )
        return html.section("Lesions", html.paragraph(f"{found}: {NOT_ASSESSED}."))
    rows = [
        (
            str(n),
            "candidate" if item.candidate else "accepted",
            f"{item.volume_ml:.1f} mL",
            f"{item.diameter_mm:.0f} mm",
            ", ".join(f"{x:.0f}" for x in item.point),
        )
        for n, item in enumerate(result.lesions[:_LISTED_LESIONS], 1)
    ]
    rest = result.lesions[_LISTED_LESIONS:]
    more = f"{len(rest)} smaller ones hold {sum(item.volume_ml for item in rest):.1f} mL. " if rest else ""
    return html.section(
        "Lesions",
        html.table(rows, ("Number", "State", "Volume", "Longest axial diameter", "Position (LPS, mm)")),
        html.paragraph(
            f"{more}Candidates are found automatically and are no diagnosis. Only accepted lesions are subtracted."
        ),
    )


def _resection(resection: Resection, planes: Sequence[Plane], solid: Solid) -> str:
    def paint(points: np.ndarray) -> np.ndarray:
        stays = np.clip(0.5 + front_depth_mm(planes, points) / (2 if resection.front_stays else -2), 0, 1)[:, None]
        return stays * palette.STAYS + (1 - stays) * palette.GOES

    picture = html.figure(solid.picture("front", paint), "Blue stays, orange goes. From the front")
    return html.section("Resection", html.row(html.table(resection.rows()), picture), html.paragraph(_THRESHOLDS))


def distance_colours(mm: np.ndarray) -> np.ndarray:
    stops, colours = [stop[0] for stop in palette.DISTANCE_STOPS], [stop[1] for stop in palette.DISTANCE_STOPS]
    return np.column_stack([np.interp(mm, stops, channel) for channel in zip(*colours)])


def _comparison(comparison: Comparison, solid: Solid) -> str:
    distances = comparison.distances
    assert distances is not None  # a report is never of an empty mask
    maps = [
        html.figure(
            solid.picture(view, lambda points: distance_colours(distances.at(points)), show_lesions=False),
            f"Surface distance, from the {view}",
        )
        for view in ("front", "back")
    ]
    return html.section(
        "Against the reference", html.row(*maps), html.row(html.table(comparison.metrics.rows()), _histogram(distances))
    )


def _histogram(distances: SurfaceDistances) -> str:
    """Its bars have the map's colours, so it is the legend too."""
    centres, percent = distances.histogram()
    width, top = 300 / len(centres), 10 * np.ceil(percent.max() / 10)
    shapes = []
    for number, (mm, share, colour) in enumerate(zip(centres, percent, distance_colours(centres).astype(int).tolist())):
        x, height, fill = 35 + number * width, 150 * share / top, f"rgb{tuple(colour)}"
        shapes.append(
            f'<rect x="{x:.1f}" y="{160 - height:.1f}" width="{width:.1f}" height="{height:.1f}" '
            f'fill="{fill}" stroke="#555" stroke-width="0.5"/>'
        )
        shapes.append(f'<rect x="{x:.1f}" y="164" width="{width:.1f}" height="7" fill="{fill}"/>')
        if mm % 5 == 0:
            shapes.append(f'<text x="{x + width / 2:.1f}" y="184" text-anchor="middle">{mm:.0f}</text>')
    shapes += [
        f'<text x="31" y="{163 - 150 * tick / top:.0f}" text-anchor="end">{tick:.0f} %</text>'
        for tick in (0, top / 2, top)
    ]
    caption = (
        "Share of the surface by signed distance in mm. Red is outside the reference; the end bars hold all beyond."
    )
    return (
        f'<figure><svg viewBox="0 0 345 190" font-size="10" role="img">{"".join(shapes)}</svg>'
        + f"<figcaption>{caption}</figcaption></figure>"
    )
