"""Volumetry, resection and the report, from a scan and its mask."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Union

from ..core.formats import PathLike, check_page_name
from ..core.labels import liver_of
from ..core.planes import Plane
from ..core.result import Result
from ..core.volume import Volume
from ..io.atomic import Output, sealed
from ..io.markups import read_planes
from ..io.masks import Mask, Scan, read_mask
from ..measurement.clinical import Patient
from ..measurement.resection import Cutter, Resection
from ..measurement.volumetry import Volumetry, measure
from ..preprocess.hounsfield import calibrated
from .saved import result_of
from .scans import as_volume

Planes = Union[PathLike, Sequence[Union[Plane, PathLike]]]


def load(scan: Scan, mask: Mask, label: str | int | None = None, accept_lesions: bool = False) -> tuple[Volume, Result]:
    volume = calibrated(as_volume(scan))
    return volume, result_of(volume, mask, label, accept_lesions)


def planes_of(planes: Planes) -> list[Plane]:
    return [plane for item in _listed(planes) for plane in ([item] if isinstance(item, Plane) else read_planes(item))]


def _listed(planes: Planes) -> Sequence[Plane | PathLike]:
    return [planes] if isinstance(planes, (str, os.PathLike)) else planes


def volumetry(scan: Scan, mask: Mask, patient: Patient = Patient(), *, accept_lesions: bool = False) -> Volumetry:
    """Volumes, attenuation and length. Lesion candidates are subtracted only with `accept_lesions`."""
    return measure(*load(scan, mask, accept_lesions=accept_lesions), patient)


def resect(
    scan: Scan, mask: Mask, planes: Planes, keep: str, patient: Patient = Patient(), *, accept_lesions: bool = False
) -> Resection:
    """Divide the liver by planes, or by those in `.mrk.json` files. `keep` is "front", "behind", "left" or "right"."""
    return Cutter(load(scan, mask, accept_lesions=accept_lesions)[1]).cut(planes_of(planes), keep, patient)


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
    accept_lesions: bool = False,
    overwrite: bool = False,
) -> None:
    """One self-contained HTML page. It names the case only by `case`."""
    from ..measurement.metrics import comparison
    from ..report.page import Contents, render

    check_page_name(path)
    volume, result = load(scan, mask, accept_lesions=accept_lesions)
    cuts, labels = planes_of(planes), result.cropped()
    truth = None if reference is None else read_mask(reference, like=volume.grid)
    assert result.mask is not None
    plane_files = [item for item in _listed(planes) if not isinstance(item, Plane)]
    output = Output(
        path, [*volume.sources, *result.mask.sources, *(truth.sources if truth else ()), *plane_files], overwrite
    )
    output.check()
    contents = Contents(
        case,
        volume,
        result,
        measure(volume, result, patient),
        cuts,
        Cutter(result).cut(cuts, keep, patient) if cuts else None,
        truth,
        None if truth is None else comparison(liver_of(labels), truth),
    )
    output.write(sealed(render(contents).encode("utf-8", "replace")))
