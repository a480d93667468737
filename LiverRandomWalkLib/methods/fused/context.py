"""A scan around its liver, with what the nets make of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.patch import Patch
from ...core.prediction import WORKING_SPACING_MM
from ...core.progress import Progress, silent
from ...imaging.filters import sigmoid, smooth
from ...imaging.hounsfield import level_and_spread, working_patch
from ...imaging.morphology import dilate
from ...imaging.partial_volume import with_lost_rim
from ...imaging.resample import resample
from ...landmarks.overview import SPACING_MM, SURE_LOGIT, Overview
from ...networks.description import FusedDescription
from .fine import fine_logits, near_liver

_MARGIN_MM = 12.0
#: What the first net finds apart from the liver is set to this, so that no later stage takes it up.
_DISMISSED_LOGIT = -5.5
#: The second net's share in the logit of the liver.
_FINE_SHARE = 0.6
#: Its logit of lesion is rough from voxel to voxel, and is smoothed by this much.
_LESION_BLUR_MM = 1.2


@dataclass(frozen=True, eq=False)
class Context:
    """A scan around its liver on the working grid, with the net's logits there."""

    image: Patch
    liver_logit: np.ndarray
    lesion_logit: np.ndarray
    description: FusedDescription
    other_opinions: tuple[np.ndarray, ...] = ()  # the second net's own logit of the liver

    @classmethod
    def of(cls, overview: Overview) -> Context:
        net, grid = overview.net(), overview.scan.grid.covering(WORKING_SPACING_MM)
        box = grid.box_around(net.liver.trimmed().volume.grid.corners(0.5 + _MARGIN_MM / SPACING_MM[0]))
        fine = working_patch(overview.for_nets, grid, box)

        def on_fine(logit: np.ndarray) -> np.ndarray:
            limits = -1.5 * SURE_LOGIT, 1.5 * SURE_LOGIT
            return resample(net.liver.like(logit).volume, fine.volume.grid, limits, -SURE_LOGIT).voxels

        liver = net.logits["liver"]
        liver = np.where(dilate(net.region, 3), liver, np.minimum(liver, _DISMISSED_LOGIT))
        description = FusedDescription.of(overview.model.record)
        return cls(fine, on_fine(liver), on_fine(net.logits["lesions"]), description)

    def refined(self, overview: Overview, progress: Progress = silent) -> Context:
        """With the second net's liver mixed in and with its lesions, if the model has one."""
        if self.description.fine is None:
            return self
        region = near_liver(sigmoid(self.liver_logit))
        fine = fine_logits(overview.model, self.image.voxels, region, self.parenchyma[0], progress)
        own = np.where(region, fine["liver"], self.liver_logit)
        liver = _FINE_SHARE * own + (1 - _FINE_SHARE) * self.liver_logit
        liver = with_lost_rim(self.image.like(liver), overview.scan)
        lesion = self.smoothed(fine["lesions"].clip(-SURE_LOGIT, SURE_LOGIT), _LESION_BLUR_MM)
        return Context(self.image, liver, lesion, self.description, (own,))

    @cached_property
    def parenchyma(self) -> tuple[float, float]:
        """The level and spread of this patient's healthy liver, in HU."""
        every_other = (slice(None, None, 2),) * 3
        liver, lesion = self.liver_logit[every_other], self.lesion_logit[every_other]
        healthiness = np.minimum(liver, -lesion)
        values = self.image.voxels[every_other][healthiness >= min(2, healthiness.max() - 2)]
        level, spread = level_and_spread(values)
        return level, max(spread, 2.0)

    def smoothed(self, image: np.ndarray, sigma_mm: float) -> np.ndarray:
        return smooth(image, sigma_mm / self.image.grid.spacing_mm)
