"""A whole scan at 3 mm: its landmarks, and what the net finds in it. Methods and checks share one."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Callable

import numpy as np

from ..core.errors import InputError, NoLiverError
from ..core.grid import Box, Grid
from ..core.patch import Patch, bounds, is_empty
from ..core.progress import Progress, silent
from ..core.volume import Volume
from ..imaging.hounsfield import working_copy
from ..imaging.morphology import components, dilate
from ..imaging.partial_volume import with_lung_unmixed
from ..io.models import Model, load_model
from ..networks import unet
from ..networks.description import FusedDescription
from ..structures.organs import Organs, find_organs
from .body import air_mask, body_mask, centre_of
from .dome import Dome, find_dome, right_lung
from .ribcage import cage_depth_mm, rib_centroids

SPACING_MM = (3.0, 3.0, 3.0)
#: The net is as good as certain beyond this logit.
SURE_LOGIT = 8.0
NO_LIVER = "No liver found. Check that the scan covers the upper abdomen."
_SMALLEST_LIVER_ML = 30.0


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Arrays and indices on one upright grid."""

    grid: Grid
    hu: np.ndarray
    body: np.ndarray
    centre: np.ndarray  # row and column of the body's long axis
    right_lung: np.ndarray
    dome: Dome | None

    @cached_property
    def cage_depth_mm(self) -> np.ndarray:
        """Negative outside the ribs."""
        centroids = rib_centroids(Volume(self.hu, self.grid), self.body)
        return cage_depth_mm(centroids, self.body, self.centre, self.grid.spacing_mm)

    def body_box(self, grid: Grid) -> Box:
        """The box around the body, with a small margin, on any grid."""
        box = bounds(self.body)
        if is_empty(box):
            raise NoLiverError("No liver found: the scan shows no body. Check the series and its voxel spacing.")
        return grid.box_around(self.grid.crop(box).corners(2))

    @property
    def dome_point(self) -> np.ndarray | None:
        return None if self.dome is None else self.grid.points(np.array([self.dome.index]))[0]


def find_landmarks(scan: Volume, outline: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None) -> Landmarks:
    """Landmarks of a scan on any grid. `outline` is another way to the body, from voxels and spacing."""
    coarse = working_copy(scan, scan.grid.covering(SPACING_MM))
    grid, air = coarse.grid, air_mask(coarse)
    body = body_mask(~air, grid.spacing_mm) if outline is None else outline(coarse.voxels, grid.spacing_mm)
    centre = centre_of(body)
    lung = right_lung(air & body, centre[1], grid)
    return Landmarks(grid, coarse.voxels, body, centre, lung, find_dome(lung, grid))


@dataclass(frozen=True, eq=False)
class NetOutput:
    """Arrays on the landmarks' grid, all where `liver` lies."""

    liver: Patch  # the part of the net's mask that it is surest of
    region: np.ndarray  # that part and its neighbourhood
    logits: dict[str, np.ndarray]  # by the names of the net's outputs


class Overview:
    """Each part is worked out when it is first asked for. The scan is in Hounsfield units."""

    def __init__(self, scan: Volume, model: Model | None = None) -> None:
        self.scan, self._model = scan, model
        self._net: NetOutput | None = None

    @cached_property
    def landmarks(self) -> Landmarks:
        return find_landmarks(self.scan)

    @cached_property
    def for_nets(self) -> Volume:
        """The scan as the model is to see it. Those with trees learnt from it as it is."""
        return with_lung_unmixed(self.scan) if FusedDescription.of(self.model.record).fine else self.scan

    @cached_property
    def model(self) -> Model:
        """That of `fused`: the given one, or else the shipped one."""
        return self._model or load_model(None, "fused")

    @cached_property
    def organs(self) -> Organs:
        """Raises `NoLiverError` if the net finds no liver."""
        liver = self.net().liver
        return find_organs(liver.like(self.landmarks.hu[liver.box]), self.landmarks.centre, liver)

    def net(self, progress: Progress = silent) -> NetOutput:
        """Raises `NoLiverError` if the net finds no liver."""
        if self._net is None:
            self._net = self._run_net(progress)
        if self._net.liver.volume_ml < _SMALLEST_LIVER_ML:
            raise NoLiverError(NO_LIVER)
        return self._net

    def _run_net(self, progress: Progress) -> NetOutput:
        grid, description = self.landmarks.grid, FusedDescription.of(self.model.record).net
        hu = self.landmarks.hu if self.for_nets is self.scan else working_copy(self.for_nets, grid).voxels
        body = Patch.of(Volume(hu, grid)).crop(self.landmarks.body_box(grid))
        if description.spacing_mm != SPACING_MM[0]:
            raise InputError("The model's net works at a spacing that this release cannot run. Update LiverRandomWalk.")
        inputs, near_body = unet.scaled(body.voxels, description)[None], dilate(self.landmarks.body[body.box], 2)
        logits = unet.run(description, self.model.part("net"), inputs, near_body, progress)
        found = logits["liver"] > 0
        labels, sizes = components(dilate(found))  # a gap of one or two voxels does not split the liver
        evidence = np.bincount(labels[found], np.minimum(logits["liver"][found], SURE_LOGIT), len(sizes))
        region = (labels == evidence.argmax()) & (labels > 0)
        return NetOutput(body.like(region & found), region, logits)
