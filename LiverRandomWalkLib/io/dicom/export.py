"""A result as a DICOM Segmentation or RT Structure Set that refers to its source series."""

from __future__ import annotations

import io
import warnings

from ...core.labels import segments_of
from ...core.result import Result
from ...core.structures import structure_of
from ...core.volume import Volume
from ..atomic import blank_seal, sealed
from ..records import SIGNATURE
from .references import patient_and_study

PRIVATE_GROUP = 0x0009


def encode_dicom(result: Result, labels: Volume, kind: str) -> bytes:
    """The sealed file. `labels` is the result on evenly spaced slices, which readers of both formats assume."""
    assert result.mask is not None and result.mask.series is not None
    segments = [
        (structure_of(label, result.has_candidates), Volume(mask, labels.grid))
        for label, mask in segments_of(labels.voxels).items()
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries' warnings quote the patient's name
        study = patient_and_study(result.mask.series)
        if kind == "rtstruct":
            from .rtstruct import structure_set

            dataset = structure_set(result, segments, study)
        else:
            from .seg import segmentation

            dataset = segmentation(result, segments, study)
        dataset.update(study)
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.SeriesDescription = f"Liver, {result.status} (LiverRandomWalk, research only)"
        dataset.private_block(PRIVATE_GROUP, SIGNATURE, create=True).add_new(1, "LO", blank_seal(result.is_corrected))
        content = io.BytesIO()
        dataset.save_as(content)
    return sealed(content.getvalue())
