"""Volumetry, resection, comparison and the report, from scans and masks in any form."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Union

from ..analysis.clinical import Patient
from ..analysis.cuts import PlaneCut
from ..analysis.metrics import Metrics, comparison
from ..analysis.resection import Planner, Resection
from ..analysis.volumetry import Volumetry, measure
from ..core.errors import about
from ..core.formats import PathLike, check_page_name
from ..core.grid import Plane
from ..core.structures import LIVER
from ..imaging.hounsfield import calibrated
from ..io.atomic import Output, sealed
from ..io.markups import read_planes
from ..io.masks import Mask, Scan, is_dicom, read_mask
from ..io.segments import Label
from .saved import read_result
from .scans import as_volume

Planes = Union[PathLike, Sequence[Union[Plane, PathLike]]]


def volumetry(scan: Scan, mask: Mask, patient: Patient = Patient(), *, accept_lesions: bool = False) -> Volumetry:
    """Volumes, attenuation and length. Lesion candidates are subtracted only with `accept_lesions`."""
    volume = calibrated(as_volume(scan))
    return measure(volume, read_result(volume, mask, accept_lesions=accept_lesions), patient)


def resect(
    scan: Scan, mask: Mask, planes: Planes, keep: str, patient: Patient = Patient(), *, accept_lesions: bool = False
) -> Resection:
    """Divide the liver by planes, or by those in `.mrk.json` files. `keep` is "front", "behind", "left" or "right"."""
    planner = Planner(read_result(scan, mask, accept_lesions=accept_lesions))
    return planner.resection(PlaneCut.keeping(keep, planes_of(planes), planner.liver), patient)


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
    reference: Mask | None = None,
    reference_label: Label = None,
    accept_lesions: bool = False,
    overwrite: bool = False,
) -> None:
    """One self-contained HTML page. It names the case only by `case`."""
    from ..report.page import render

    check_page_name(path)
    volume = calibrated(as_volume(scan))
    result = read_result(volume, mask, accept_lesions=accept_lesions)
    with about("Reference"):
        truth = None if reference is None else read_mask(reference, reference_label, like=volume.grid, whole=False)
    plane_files = [item for item in _listed(planes) if not isinstance(item, Plane)]
    output = Output(path, [*result.sources, *(truth.sources if truth else ()), *plane_files], overwrite)
    output.check()
    page = render(case, volume, result, patient, planes_of(planes), keep, truth.masks[LIVER] if truth else None)
    output.write(sealed(page.encode("utf-8", "replace")))


def planes_of(planes: Planes) -> list[Plane]:
    return [plane for item in _listed(planes) for plane in ([item] if isinstance(item, Plane) else read_planes(item))]


def _listed(planes: Planes) -> Sequence[Plane | PathLike]:
    return [planes] if isinstance(planes, (str, os.PathLike)) else planes
