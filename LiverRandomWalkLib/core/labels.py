"""The values of label images and seed images."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

from .volume import Volume


class Label(IntEnum):
    """Values in a result. The whole liver is `LIVER` and `LESION` together."""

    BACKGROUND = 0
    LIVER = 1
    LESION = 2


class Seed(IntEnum):
    """Values in a seed image. 4 to 254 are other structures, and keep their value in the result."""

    NONE = 0
    LIVER = 1
    BACKGROUND = 2
    LESION = 3
    FIRST_OTHER = 4
    ERASED = 255


#: The result label that each seed value stands for.
LABEL_OF_SEED = np.array([0, Label.LIVER, Label.BACKGROUND, Label.LESION, *range(Seed.FIRST_OTHER, 256)], np.uint8)


def segments_of(labels: np.ndarray) -> dict[int, np.ndarray]:
    """A mask for each result label that is present. That of the liver includes the lesions."""
    masks = {label: labels == label for label in range(int(Label.LESION), int(labels.max(initial=0)) + 1)}
    return {int(Label.LIVER): is_liver(labels), **{label: mask for label, mask in masks.items() if mask.any()}}


def is_liver(labels: np.ndarray) -> np.ndarray:
    """The whole liver in an array of result labels."""
    return (labels > 0) & (labels <= int(Label.LESION))


def liver_of(labels: Volume) -> Volume:
    """The whole liver in a label image, on the same grid."""
    return Volume(is_liver(labels.voxels), labels.grid)
