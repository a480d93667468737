"""Comparing two masks from files or memory."""

from __future__ import annotations

from ..core.errors import about
from ..io.masks import Mask, read_mask
from ..measurement.metrics import Metrics, comparison


def evaluate(
    result: Mask, reference: Mask, *, result_label: str | int | None = None, reference_label: str | int | None = None
) -> Metrics:
    """Compare two whole livers in patient space. Each is a `Result`, a `Volume`, a path or a SimpleITK image.

    In a mask of several structures, the label arguments name the values or segments of the liver.
    """
    with about("Result"):
        found = read_mask(result, result_label)
    with about("Reference"):
        true = read_mask(reference, reference_label)
    return comparison(found, true).metrics
