"""Reading a scan, whatever it comes as."""

from __future__ import annotations

import dataclasses
import importlib
import os
import re
from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError, NoLiverError
from ..core.formats import PathLike, image_format
from ..core.progress import Progress, silent
from ..core.threads import meanwhile
from ..core.volume import Glimpse, Volume
from ..io import itk
from ..io.images import check_exists, header_of, read_image
from ..io.limits import check_grid
from ..io.masks import Scan
from ..io.paths import resolved


def read(
    path: PathLike, series: str | int | None = None, progress: Progress = silent, *, files: Sequence[str] = ()
) -> Volume:
    """Read a NIfTI, NRRD or MetaImage file, or one series of a DICOM study.

    A study is a folder, a zip or a DICOMDIR; `files` limits it to those within it. One DICOM file
    stands for its series. Raises `InputError` for what cannot be read.
    """
    path = header_of(resolved(path))
    check_exists(path)
    if image_format(path) and not path.is_dir():
        if series is not None:
            raise InputError("A series can be chosen only in a DICOM study.")
        # SciPy takes as long to load as a scan to unpack, and every use of a scan needs it.
        with meanwhile(lambda: importlib.import_module("..checks.mask", __package__)):
            volume = read_image(path)[0]
        itk.check_components(1 if volume.voxels.ndim == 3 else volume.voxels.shape[3])
    else:
        from ..io.dicom.scan import read_study

        # Spreadsheets turn the series 2 into 2.0.
        wanted = None if series is None else re.sub(r"^(\d+)\.0+$", r"\1", str(series).strip().replace(",", "."))
        volume = read_study(path, wanted, _glimpse, progress, files)
    skew = ("The slices are skewed or tilted; volumes and distances allow for it.",) if volume.grid.is_sheared else ()
    return dataclasses.replace(volume, notes=volume.notes + skew)


def as_volume(scan: Scan, progress: Progress = silent) -> Volume:
    if isinstance(scan, Volume):
        check_grid(scan.grid)
        return scan
    return read(scan, progress=progress) if isinstance(scan, (str, os.PathLike)) else itk.volume_of(scan)


def _glimpse(scan: Volume) -> Glimpse:
    """What the shipped net alone finds, so that the choice of series is the same for every method and model."""
    from ..checks.mask import PLAUSIBLE_ML
    from ..checks.scan import cut_offs, outside_the_view
    from ..imaging.hounsfield import calibrated
    from ..imaging.resample import mask_on
    from ..landmarks.overview import Overview

    overview = Overview(calibrated(scan))
    try:
        liver = overview.net().liver.trimmed()
    except NoLiverError:
        return Glimpse()
    cuts = [*cut_offs(overview.scan, mask_on(liver, scan.grid)), *outside_the_view(liver, overview.landmarks)]
    liver_hu = float(np.median(overview.landmarks.hu[liver.box][liver.voxels]))
    return Glimpse(liver.volume_ml, not cuts and liver.volume_ml > PLAUSIBLE_ML[0], liver_hu)
