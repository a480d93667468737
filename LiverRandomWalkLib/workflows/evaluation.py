"""Comparing two masks from files or memory."""

from __future__ import annotations

from ..core.errors import about
from ..io.masks import Mask, is_dicom, read_mask
from ..measurement.metrics import Metrics, comparison


def evaluate(
    result: Mask, reference: Mask, *, result_label: str | int | None = None, reference_label: str | int | None = None
) -> Metrics:
    """Compare two whole livers in patient space. Each is a `Result`, a `Volume`, a path or a SimpleITK image.

    In a mask of several structures, the label arguments name the values or segments of the liver.
    """
    masks, like = {}, None
    given = [("Result", result, result_label), ("Reference", reference, reference_label)]
    for name, mask, label in sorted(given, key=lambda entry: is_dicom(entry[1])):  # contours take the other's pixels
        with about(name):
            masks[name] = read_mask(mask, label, like)
        like = masks[name].grid
    return comparison(masks["Result"], masks["Reference"]).metrics
