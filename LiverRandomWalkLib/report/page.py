"""The report of one case: the decision on page one, then what it rests on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..analysis.clinical import Patient
from ..analysis.distances import Surface
from ..analysis.lesions import HEADER as LESION_HEADER
from ..analysis.lesions import cells_of, lesion_masks
from ..analysis.metrics import comparison
from ..analysis.parts import HEADER, rows_of
from ..analysis.planner import Outcome, Planner
from ..analysis.resection import Resection, resection_of
from ..analysis.volumetry import NOT_ASSESSED, Volumetry, measure
from ..core.patch import Patch
from ..core.plan import Plan
from ..core.result import OK, REVIEW, STATUS_MEANINGS, Lesion, Result
from ..core.structures import LESIONS, LIVER, REMNANT, RESECTED, SEGMENTS, VEINS, Structure
from ..core.volume import Volume
from . import html
from .comparison import comparison_section
from .slices import close_ups
from .solid import Paint, Solid

_LISTED_LESIONS, _PICTURED_LESIONS = 25, 12


@dataclass(frozen=True)
class Heading:
    case: str
    patient: Patient
    study_date: str


def render(heading: Heading, scan: Volume, planner: Planner, plan: Plan, reference: Patch | None) -> str:
    result, surface = planner.result, planner.surface
    solid, volumes = Solid(result.segmentation), measure(scan, result, heading.patient)
    resection = resection_of(planner, plan, heading.patient) if plan else None
    outcome = planner.outcome(plan) if plan else None
    reasons = [*(resection.reasons if resection else ()), *result.reasons]
    status = REVIEW if reasons else OK
    volumes_table = html.section("Volumes", html.table(volumes.rows()))
    first_page = [
        html.paragraph(_case_line(heading)),
        html.paragraph(f"{status}: {STATUS_MEANINGS[status]}", status),
        html.bullets(reasons[:_LISTED_LESIONS]),
    ]
    if resection and outcome:
        first_page.append(_decision(resection, result, solid, _painter(surface, _parts_of(outcome))))
    else:
        first_page.append(html.row(volumes_table, _views(solid, result, None, [LIVER])))
    first_page += [_lesions(result, resection), html.paragraph(_approval(result, plan), "approval")]
    source = html.section("Source", _source(scan, result), *map(html.paragraph, result.notes))
    body = [
        html.page(*first_page),
        _segments(result, volumes, solid, surface),
        html.row(volumes_table, source) if resection else source,
        _slices(scan, result, outcome, reference),
        "" if reference is None else comparison_section(comparison(result.segmentation[LIVER], reference), solid),
    ]
    return html.document(f"Liver {'resection plan' if plan else 'volumetry'}: {heading.case or 'unnamed case'}", body)


def _case_line(heading: Heading) -> str:
    patient = heading.patient
    facts = [f"Height {patient.height_cm:g} cm" if patient.height_cm else "Height not given"]
    facts.append(f"weight {patient.weight_kg:g} kg" if patient.weight_kg else "weight not given")
    facts += [f"recipient {patient.recipient_kg:g} kg"] if patient.recipient_kg else []
    facts += [f"study date {heading.study_date}"] if heading.study_date else []
    return f"{', '.join(facts)}."


def _approval(result: Result, plan: Plan) -> str:
    if result.approval is None:
        return "Not approved."
    signed = f"by {result.approval.reviewer} on {result.approval.date}"
    if plan and plan.checksum != result.approval.plan:
        return f"The outlines were approved {signed}. This plan was not."
    return f"Approved {signed}."


def _parts_of(outcome: Outcome) -> dict[Structure, Patch]:
    return {REMNANT: outcome.remnant, RESECTED: outcome.removed}


def _painter(surface: Surface, masks: dict[Structure, Patch]) -> Paint:
    """Gives each point the colour of the mask that holds the liver's nearest voxel."""

    def paint(points: np.ndarray) -> np.ndarray:
        indices, colours = surface.indices[surface.nearest(points)[1]], np.zeros((len(points), 3))
        for structure, mask in masks.items():
            colours[mask.values_at(indices)] = structure.colour
        return colours

    return paint


def _views(solid: Solid, result: Result, paint: Paint | None, painted: Sequence[Structure]) -> str:
    captions = {"front": "From the front", "below": "From below"}
    views = [html.figure(solid.picture(view, paint), caption) for view, caption in captions.items()]
    return "".join(views) + html.legend(result, [*painted, *solid.others])


def _decision(resection: Resection, result: Result, solid: Solid, paint: Paint) -> str:
    figures = html.table(resection.rows(), stressed="Future liver remnant")
    figures += "".join(map(html.paragraph, resection.notes))
    return html.section(resection.operation, html.row(figures, _views(solid, result, paint, [REMNANT, RESECTED])))


def _lesions(result: Result, resection: Resection | None) -> str:
    rejected = f" {len(result.rejected)} rejected." if result.rejected else ""
    if not result.lesions:
        text = f"None were looked for: {NOT_ASSESSED}."
        if result.no_lesions:
            text = "No lesions, confirmed."
        elif result.lesions is not None:
            text = f"There are no candidates. That rules none out: {NOT_ASSESSED}."
        return html.section("Lesions", html.paragraph(text + rejected))
    fates = {own.number: [str(own)] for own in resection.lesions} if resection else {}
    rows = [[*cells_of(own), *fates.get(own.number, [])] for own in result.lesions[:_LISTED_LESIONS]]
    note, rest = "Candidates are no diagnosis. Only accepted lesions are subtracted.", result.lesions[_LISTED_LESIONS:]
    if rest:
        note = f"{len(rest)} smaller ones hold {sum(lesion.volume_ml for lesion in rest):.1f} mL. {note}"
        note += "".join(f" {own.number}: {fates[own.number][0]}." for own in rest if fates)
    header = [*LESION_HEADER, "Fate"] if fates else LESION_HEADER
    return html.section("Lesions", html.table(rows, header), html.paragraph(note + rejected))


def _segments(result: Result, volumes: Volumetry, solid: Solid, surface: Surface) -> str:
    if volumes.parts is None:
        return ""
    masks = {segment: mask for segment, mask in result.segmentation.items() if segment in SEGMENTS}
    paint = _painter(surface, masks)
    pictures = [html.figure(solid.picture(view, paint, False), f"From the {view}") for view in ("front", "back")]
    table = html.table(rows_of(volumes.parts), HEADER) + html.paragraph(volumes.parts_note)
    return html.section("Segments", html.row(table, "".join(pictures) + html.legend(result, masks)))


def _source(scan: Volume, result: Result) -> str:
    rows = [
        ("Series", scan.series.name if scan.series else f"{scan.grid.shape[0]} slices"),
        ("Spacing", f"{scan.grid.spacing_text} mm"),
        ("Method", result.method),
        ("Model version", result.model_version or "none"),
        ("Seeds edited", "yes" if result.seeds_edited else "no"),
    ]
    return html.table(rows)


def _slices(scan: Volume, result: Result, outcome: Outcome | None, reference: Patch | None) -> str:
    masks = result.segmentation
    shown = (LIVER, LESIONS, *VEINS) if outcome else (*SEGMENTS, LIVER, *masks)
    outlined = {structure: masks[structure] for structure in shown if structure in masks}
    tinted = _parts_of(outcome) if outcome else {}
    lesions: Sequence[Lesion] = (result.lesions or ())[:_PICTURED_LESIONS]
    pictures = close_ups(scan, outlined, tinted, lesion_masks(result), lesions, reference)
    note = "The patient's right is on the left." + ("" if reference is None else " The reference is in light blue.")
    figures = html.gallery(html.figure(picture, caption) for caption, picture in pictures.items())
    return html.section("Slices", html.legend(result, [*tinted, *outlined]), html.paragraph(note), figures, kind="long")
