"""A result as a DICOM Segmentation or RT Structure Set that refers to its source series."""

from __future__ import annotations

import io
import json
import warnings
from collections.abc import Mapping

from ...core.result import Result
from ...core.segmentation import Segmentation
from ..atomic import blank_seal, sealed
from ..records import SIGNATURE
from .references import patient_and_study

#: The private block that holds the seal and the record.
PRIVATE_GROUP, _SEAL_ELEMENT, RECORD_ELEMENT = 0x0009, 1, 2


def encode_dicom(result: Result, masks: Segmentation, fields: Mapping[str, str], kind: str) -> bytes:
    """The sealed file. `masks` are the result's on evenly spaced slices."""
    assert result.series is not None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries' warnings quote the patient's name
        study = patient_and_study(result.series)
        if kind == "rtstruct":
            from .rtstruct import structure_set

            dataset = structure_set(result, masks, study)
        else:
            from .seg import segmentation

            dataset = segmentation(result, masks, study)
        dataset.update(study)
        dataset.SpecificCharacterSet = "ISO_IR 192"
        dataset.SeriesDescription = f"Liver, {result.status} (LiverRandomWalk, research only)"
        private = dataset.private_block(PRIVATE_GROUP, SIGNATURE, create=True)
        private.add_new(_SEAL_ELEMENT, "LO", blank_seal(result.is_corrected))
        private.add_new(RECORD_ELEMENT, "UT", json.dumps(fields))
        content = io.BytesIO()
        dataset.save_as(content)
        dataset.clear()  # sealing makes another copy of the pixels
    return sealed(content.getvalue())
