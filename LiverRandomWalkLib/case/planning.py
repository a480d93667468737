"""Volumetry, resection, comparison and the report, from scans and masks in any form."""

from __future__ import annotations

from ..analysis.clinical import Patient
from ..analysis.metrics import Metrics, comparison
from ..analysis.resection import Resection, resection_of
from ..analysis.volumetry import Volumetry, measure
from ..core.errors import InputError, about
from ..core.formats import PathLike, check_page_name
from ..core.structures import LIVER
from ..core.volume import Volume
from ..imaging.hounsfield import calibrated
from ..io.atomic import Output, sealed
from ..io.masks import Mask, Scan, is_dicom, read_mask
from ..io.segments import Label
from .plans import AnyPlan, Planes, as_plan, files_of
from .saved import planner_for, read_result
from .scans import as_volume


def volumetry(scan: Scan, mask: Mask, patient: Patient = Patient(), *, accept_lesions: bool = False) -> Volumetry:
    """Volumes, attenuation and length. Lesion candidates are subtracted only with `accept_lesions`."""
    volume = calibrated(as_volume(scan))
    return measure(volume, read_result(volume, mask, accept_lesions=accept_lesions), patient)


def resect(
    scan: Scan,
    mask: Mask,
    planes: Planes = (),
    keep: str = "",
    patient: Patient = Patient(),
    *,
    plan: AnyPlan = None,
    accept_lesions: bool = False,
) -> Resection:
    """The figures of a `Plan` or its file, of planes or their `.mrk.json` files, or of both.

    `keep` is the side of the planes that stays: "front", "behind", "left" or "right".
    """
    volume = calibrated(as_volume(scan))
    result = read_result(volume, mask, accept_lesions=accept_lesions)
    plan = as_plan(plan, result, planes, keep)
    return resection_of(planner_for(volume, result, plan), plan, patient)


def evaluate(result: Mask, reference: Mask, *, result_label: Label = None, reference_label: Label = None) -> Metrics:
    """Compare two whole livers in patient space. Each is a `Result`, a `Volume`, a path or a SimpleITK image.

    In a mask of several structures, the label arguments name the values or segments of the liver.
    """
    livers, like = {}, None
    given = [("Result", result, result_label), ("Reference", reference, reference_label)]
    for name, mask, label in sorted(given, key=lambda entry: is_dicom(entry[1])):  # contours take the other's pixels
        with about(name):
            livers[name] = read_mask(mask, label, like=like, whole=False).masks[LIVER]
        like = livers[name].grid
    return comparison(livers["Result"], livers["Reference"]).metrics


def write_report(
    scan: Scan,
    mask: Mask,
    path: PathLike,
    *,
    case: str = "",
    patient: Patient = Patient(),
    planes: Planes = (),
    keep: str = "",
    plan: AnyPlan = None,
    study_date: bool | str = False,
    reference: Mask | None = None,
    reference_label: Label = None,
    accept_lesions: bool = False,
    overwrite: bool = False,
) -> Resection | None:
    """Write one self-contained HTML page, and give the figures of its plan. It names the case only by `case`.

    `study_date` adds the date of a DICOM study or, as a text, that date.
    """
    from ..report.page import Heading, render

    check_page_name(path)
    volume = calibrated(as_volume(scan))
    result = read_result(volume, mask, accept_lesions=accept_lesions)
    with about("Reference"):
        truth = None if reference is None else read_mask(reference, reference_label, like=volume.grid, whole=False)
    output = Output(path, [*result.sources, *(truth.sources if truth else ()), *files_of(plan, planes)], overwrite)
    output.check()
    plan = as_plan(plan, result, planes, keep)
    heading = Heading(case, patient, _study_date(volume) if study_date is True else study_date or "")
    planner = planner_for(volume, result, plan)
    page = render(heading, volume, planner, plan, truth.masks[LIVER] if truth else None)
    output.write(sealed(page.encode("utf-8", "replace")))
    return resection_of(planner, plan, patient) if plan else None


def _study_date(scan: Volume) -> str:
    from ..io.dicom.references import patient_and_study

    date = scan.series and str(patient_and_study(scan.series).StudyDate)
    if not date:
        raise InputError("The scan has no study date. Give the date itself.")
    return f"{date[:4]}-{date[4:6]}-{date[6:]}"
