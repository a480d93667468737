"""DICOM Segmentation, through highdicom."""

from __future__ import annotations

import highdicom
import numpy as np
import pydicom
from pydicom.sr.coding import Code

from .. import __version__
from ..core.result import Result
from ..core.structures import Structure

_FAMILY = Code("123110", "DCM", "Artificial Intelligence")


def segmentation(
    result: Result, sources: list[pydicom.Dataset], segments: list[tuple[Structure, np.ndarray]]
) -> pydicom.Dataset:
    """Binary segments, each frame referring to its source image. The masks lie on the result's box."""
    assert result.mask is not None
    slices, rows, columns = result.box
    frames = np.zeros((slices.stop - slices.start, *result.mask.grid.shape[1:], len(segments)), np.uint8)
    descriptions = []
    for number, (structure, mask) in enumerate(segments):
        frames[:, rows, columns, number] = mask
        category, kind = (Code(value, "SCT", meaning) for value, meaning in (structure.category, structure.kind))
        description = highdicom.seg.SegmentDescription(
            segment_number=number + 1,
            segment_label=structure.name,
            segmented_property_category=category,
            segmented_property_type=kind,
            algorithm_type="SEMIAUTOMATIC" if result.seeds_edited else "AUTOMATIC",
            algorithm_identification=highdicom.AlgorithmIdentificationSequence(
                f"LiverRandomWalk {result.method}", _FAMILY, __version__
            ),
            anatomic_regions=[Code(structure.region[0], "SCT", structure.region[1])] if structure.region else None,
        )
        description.SegmentDescription = result.verdict[:1024]
        descriptions.append(description)
    for source in sources:
        if not source.get("SliceThickness"):
            source.SliceThickness = f"{result.mask.grid.spacing_mm[0]:.4f}"
    return highdicom.seg.Segmentation(
        source_images=sources[slices],
        pixel_array=frames,
        segmentation_type="BINARY",
        segment_descriptions=descriptions,
        series_instance_uid=highdicom.UID(),
        series_number=900,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer="LiverRandomWalk",
        manufacturer_model_name=result.method,
        software_versions=[__version__, result.model_version or "no model"],
        device_serial_number="0",
        content_label="LIVER",
    )
