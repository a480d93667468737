"""The second net of `fused`, which looks at the liver and its rim on the working grid."""

from __future__ import annotations

import numpy as np

from ...core.errors import InputError
from ...core.prediction import WORKING_SPACING_MM
from ...core.progress import Progress, silent
from ...imaging.filters import within_blur
from ...io.models import Model
from ...networks import unet
from ...networks.description import FusedDescription, NetDescription

#: The liver is blurred by this much and cut at this share, which grows it by about 9 mm.
_BLUR_MM, _LEAST_SHARE = 5.0, 0.04
#: The contrast with the parenchyma at which the net's second input is three quarters of its range.
_CONTRAST_SCALE_HU = 50.0


def near_liver(liver: np.ndarray) -> np.ndarray:
    """Where the net runs, given the probability of liver on the working grid."""
    return within_blur(liver, _BLUR_MM / np.array(WORKING_SPACING_MM), _LEAST_SHARE)


def fine_inputs(hu: np.ndarray, liver_hu: float, description: NetDescription) -> list[np.ndarray]:
    return [unet.scaled(hu, description), 2 * np.tanh((hu - liver_hu) / _CONTRAST_SCALE_HU)]


def fine_logits(
    model: Model, hu: np.ndarray, region: np.ndarray, liver_hu: float, progress: Progress = silent
) -> dict[str, np.ndarray]:
    description = FusedDescription.of(model.record).fine
    if description is None or description.spacing_mm != WORKING_SPACING_MM[0]:
        raise InputError("The model's second net is one that this release cannot run. Update LiverRandomWalk.")
    return unet.run(description, model.part("fine"), fine_inputs(hu, liver_hu, description), region, progress)
