"""The report of one case."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.spatial import cKDTree

from ..analysis.clinical import Patient
from ..analysis.cuts import GOES_COLOUR, STAYS_COLOUR, PlaneCut
from ..analysis.metrics import Comparison, comparison
from ..analysis.parts import HEADER, rows_of
from ..analysis.resection import Planner
from ..analysis.surface_distance import DISTANCE_COLOURS, SurfaceDistances
from ..analysis.volumetry import NOT_ASSESSED, Volumetry, measure
from ..core.grid import Plane
from ..core.patch import Patch
from ..core.result import STATUS_MEANINGS, Result
from ..core.structures import LIVER, SEGMENTS
from ..core.volume import Volume
from ..imaging.resample import mask_on
from . import html
from .slices import contact_sheet
from .solid import Solid

_LISTED_LESIONS = 25
_THRESHOLDS = (
    "Usual minimum remnants, which vary by centre: 20 % in a normal liver, 30 % after long chemotherapy and in a "
    "living donor, 40 % with fibrosis or cirrhosis. A graft under 0.8 % of the recipient's weight is small."
)


def render(
    case: str, scan: Volume, result: Result, patient: Patient, planes: list[Plane], keep: str, reference: Patch | None
) -> str:
    solid, volumes = Solid(result.segmentation), measure(scan, result, patient)
    legend = "The patient's right is on the left." + ("" if reference is None else " The reference is in light blue.")
    slices = contact_sheet(scan, result.segmentation, truth=reference)
    views = html.figure(solid.picture("front"), "From the front"), html.figure(solid.picture("below"), "From below")
    body = [
        html.paragraph(f"{result.status}: {STATUS_MEANINGS[result.status]}", result.status),
        html.bullets(result.reasons),
        html.row(html.section("Volumes", html.table(volumes.rows())), html.section("Source", _source(scan, result))),
        *map(html.paragraph, result.notes),
        html.section("Slices", html.figure(slices, legend), html.legend(result, result.segmentation)),
        html.section("3D view", html.row(*views)),
        _segments(result, volumes, solid),
        _lesions(result),
    ]
    if planes:
        body.append(_resection(Planner(result), planes, keep, patient, solid))
    if reference is not None:
        body.append(_comparison(comparison(result.segmentation[LIVER], reference), solid))
    return html.document(f"Liver volumetry: {case or 'unnamed case'}", body)


def _source(scan: Volume, result: Result) -> str:
    rows = [
        ("Series", scan.series.name if scan.series else f"{scan.grid.shape[0]} slices"),
        ("Spacing", f"{scan.grid.spacing_text} mm"),
        ("Method", result.method),
        ("Model version", result.model_version or "none"),
        ("Seeds edited", "yes" if result.seeds_edited else "no"),
    ]
    return html.table(rows)


def _segments(result: Result, volumes: Volumetry, solid: Solid) -> str:
    if volumes.parts is None:
        return ""
    masks, grid = result.segmentation, solid.grid.covering([3.0] * 3)
    samples = {segment: mask_on(masks[segment], grid).points() for segment in SEGMENTS if segment in masks}
    colours = np.repeat([segment.colour for segment in samples], list(map(len, samples.values())), axis=0)
    tree = cKDTree(np.vstack(list(samples.values())), balanced_tree=False)

    def paint(points: np.ndarray) -> np.ndarray:
        return colours[tree.query(points, k=4)[1]].mean(axis=1)

    pictures = [html.figure(solid.picture(view, paint, False), f"From the {view}") for view in ("front", "back")]
    table = html.table(rows_of(volumes.parts), HEADER) + html.paragraph(volumes.parts_note)
    return html.section("Segments", html.row(table, "".join(pictures) + html.legend(result, samples)))


def _lesions(result: Result) -> str:
    if result.lesions is None:
        return html.section("Lesions", html.paragraph(f"None were looked for: {NOT_ASSESSED}."))
    if not result.lesions:
        return html.section(
            "Lesions", html.paragraph(f"No candidates were found. That rules none out: {NOT_ASSESSED}.")
        )
    rows, rest = [], result.lesions[_LISTED_LESIONS:]
    for lesion in result.lesions[:_LISTED_LESIONS]:
        state, place = "candidate" if lesion.candidate else "accepted", ", ".join(f"{x:.0f}" for x in lesion.point)
        sizes = f"{lesion.volume_ml:.1f} mL", f"{lesion.diameter_mm:.0f} mm"
        rows.append((str(lesion.number), state, lesion.segment_names, *sizes, place))
    note = "Candidates are found automatically and are no diagnosis. Only accepted lesions are subtracted."
    if rest:
        note = f"{len(rest)} smaller ones hold {sum(lesion.volume_ml for lesion in rest):.1f} mL. {note}"
    header = ("Number", "State", "Segments", "Volume", "Longest axial diameter", "Position (LPS, mm)")
    return html.section("Lesions", html.table(rows, header), html.paragraph(note))


def _resection(planner: Planner, planes: Sequence[Plane], keep: str, patient: Patient, solid: Solid) -> str:
    cut = PlaneCut.keeping(keep, planes, planner.liver)

    def paint(points: np.ndarray) -> np.ndarray:
        goes = np.clip(0.5 + cut.depth_mm(points) / 2, 0, 1)[:, None]
        return goes * GOES_COLOUR + (1 - goes) * STAYS_COLOUR

    picture = html.figure(solid.picture("front", paint), "Blue stays, orange goes. From the front")
    figures = html.table(planner.resection(cut, patient).rows())
    return html.section("Resection", html.row(figures, picture), html.paragraph(_THRESHOLDS))


def distance_colours(mm: np.ndarray) -> np.ndarray:
    stops, colours = [stop for stop, _ in DISTANCE_COLOURS], [colour for _, colour in DISTANCE_COLOURS]
    return np.column_stack([np.interp(mm, stops, channel) for channel in zip(*colours)])


def _comparison(compared: Comparison, solid: Solid) -> str:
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
