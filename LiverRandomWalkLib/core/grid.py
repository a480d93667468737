"""Where voxels lie in the patient."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Union

import numpy as np

Box = tuple[slice, ...]
Triple = Union[Sequence[float], np.ndarray]

NOWHERE: Box = (slice(0, 0),) * 3

#: Positions closer than this are the same; headers round to about a tenth of it.
TOLERANCE_MM = 0.01
#: Slices that are further apart than this hide veins and small lesions.
THICK_SLICES_MM = 7.6


@dataclass(frozen=True, eq=False)
class Grid:
    """The geometry of an array, in millimetres and the LPS patient frame.

    `affine` takes a coordinate in *array* order (slice, row, column, 1) to (x, y, z, 1), and may
    be sheared. Along each axis a voxel's coordinate is its index, unless the slices are unevenly
    spaced: then `slice_coordinates` holds the rising, fractional coordinate of each. `header`
    keeps the NIfTI header that the grid was read from, so that outputs can repeat it.
    """

    shape: tuple[int, ...]
    affine: np.ndarray
    slice_coordinates: np.ndarray | None = None
    header: bytes | None = field(default=None, repr=False)

    @classmethod
    def upright(cls, shape: Triple, spacing_mm: Triple, origin: Triple = (0, 0, 0)) -> Grid:
        """A grid whose array axes point to the head, the back and the patient's left."""
        affine = np.eye(4)
        affine[:3, :3] = np.diag(spacing_mm)[::-1]
        affine[:3, 3] = origin
        return cls(tuple(int(n) for n in shape), affine)

    @property
    def box(self) -> Box:
        """The box of all its voxels."""
        return tuple(slice(0, n) for n in self.shape)

    @property
    def spacing_mm(self) -> np.ndarray:
        """The mean step along each array axis."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def upright_spacing_mm(self) -> np.ndarray:
        """The step of the array axis that runs nearest to z, to y and to x."""
        return self.spacing_mm[np.abs(self.affine[:3, :3] / self.spacing_mm).argmax(axis=1)][::-1]

    @property
    def spacing_text(self) -> str:
        return " x ".join(f"{mm:.2f}" for mm in self.spacing_mm[::-1])

    @property
    def voxel_ml(self) -> float:
        """The volume of a voxel in a slice of mean thickness."""
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    @property
    def slice_normal(self) -> np.ndarray:
        """The unit normal of the slices, as DICOM orders them. With a gantry tilt it is not the first axis."""
        normal = np.cross(self.affine[:3, 2], self.affine[:3, 1])
        return normal / np.linalg.norm(normal)

    @property
    def is_sheared(self) -> bool:
        axes = self.affine[:3, :3] / self.spacing_mm
        return not np.allclose(axes.T @ axes, np.eye(3), atol=1e-4)

    def coordinates(self, axis: int) -> np.ndarray:
        """The coordinate of each voxel centre along an array axis."""
        if axis == 0 and self.slice_coordinates is not None:
            return self.slice_coordinates
        return np.arange(self.shape[axis], dtype=float)

    def along(self, axis: int) -> np.ndarray:
        """The patient coordinate of each voxel along an array axis of an upright grid."""
        return self.affine[2 - axis, 3] + self.spacing_mm[axis] * self.coordinates(axis)

    def widths(self, axis: int) -> np.ndarray:
        """The width of each voxel along an array axis, in coordinate units."""
        if axis or self.slice_coordinates is None:
            return np.ones(self.shape[axis])
        # The end slices reach as far as those of `evenly_spaced`, so that both grids cover the same length.
        steps = np.pad(np.diff(self.slice_coordinates), 1, constant_values=self._even_step())
        return (steps[:-1] + steps[1:]) / 2

    def points(self, indices: np.ndarray) -> np.ndarray:
        """Patient positions of n x 3 array indices, which may be fractional."""
        coordinates = np.array(indices, dtype=float)
        if self.slice_coordinates is not None:
            coordinates[:, 0] = _extend(coordinates[:, 0], np.arange(self.shape[0]), self.slice_coordinates)
        return coordinates @ self.affine[:3, :3].T + self.affine[:3, 3]

    def all_points(self) -> np.ndarray:
        """The patient position of every voxel, in the order of the array."""
        return self.points(np.indices(self.shape).reshape(3, -1).T)

    def indices(self, points: np.ndarray) -> np.ndarray:
        """Fractional array indices of n x 3 patient positions."""
        indices = (points - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T
        indices[:, 0] = self.index_of(indices[:, 0], 0)
        return indices

    def index_of(self, coordinates: np.ndarray, axis: int) -> np.ndarray:
        """Fractional indices of coordinates along an array axis."""
        if axis == 0 and self.slice_coordinates is not None:
            return _extend(coordinates, self.slice_coordinates, np.arange(self.shape[0]))
        return coordinates

    def corners(self, margin: float = 0.5) -> np.ndarray:
        """The eight corners, `margin` voxels beyond the outermost centres."""
        return self.points(np.array(list(itertools.product(*[(-margin, n - 1 + margin) for n in self.shape]))))

    def volume_ml(self, mask: np.ndarray, slices: slice = slice(None)) -> float:
        """The volume of the non-zero voxels of a mask on these slices, each at its own thickness."""
        return float(np.dot([np.count_nonzero(plane) for plane in mask], self.widths(0)[slices])) * self.voxel_ml

    def sample(self, step_mm: float) -> Box:
        """Slices that take voxels about this far apart."""
        return tuple(slice(None, None, max(1, round(step_mm / mm))) for mm in self.spacing_mm)

    def crop(self, box: Box) -> Grid:
        return self.extended(tuple(slice(*span.indices(n)[:2]) for span, n in zip(box, self.shape)))

    def extended(self, box: Box) -> Grid:
        """The grid of a box that may reach beyond this grid, or start before index 0."""
        start = start_of(box).astype(float)
        uneven = None
        if self.slice_coordinates is not None and box[0].stop > box[0].start:
            uneven = _extend(np.arange(box[0].start, box[0].stop), np.arange(self.shape[0]), self.slice_coordinates)
            start[0] = uneven[0]
            uneven = uneven - start[0] if len(uneven) > 1 else None
        affine = self.affine.copy()
        affine[:3, 3] += affine[:3, :3] @ start
        return Grid(shape_of(box), affine, uneven)

    def evenly_spaced(self) -> Grid:
        """This grid or, if its slices are uneven, one at their finer spacing, with the gaps filled."""
        if self.slice_coordinates is None:
            return self
        step = self._even_step()
        count = round(self.slice_coordinates[-1] / step) + 1
        return Grid((count, *self.shape[1:]), self.affine @ np.diag([step, 1, 1, 1]))

    def _even_step(self) -> float:
        coordinates = self.coordinates(0)
        finer_step = np.quantile(np.diff(coordinates), 0.1, method="lower")
        return float(coordinates[-1] / round(coordinates[-1] / finer_step))

    def box_around(self, points: np.ndarray) -> Box:
        """The voxels whose centres lie within the bounds of the points; it may be empty."""
        indices = self.indices(points)
        low = np.clip(np.ceil(indices.min(axis=0) - 1e-6), 0, self.shape).astype(int)
        high = np.clip(np.floor(indices.max(axis=0) + 1e-6) + 1, low, self.shape).astype(int)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high))

    def covering(self, spacing_mm: Triple) -> Grid:
        """The upright grid of this spacing that is centred on this grid and covers it."""
        corners = self.corners()
        step = np.array(spacing_mm, dtype=float)[::-1]
        size = np.maximum(np.ceil(np.ptp(corners, axis=0) / step - 0.01), 1)
        origin = (corners.min(axis=0) + corners.max(axis=0) - (size - 1) * step) / 2
        return Grid.upright(size[::-1], spacing_mm, origin)

    def matches(self, other: Grid) -> bool:
        """Whether both grids put every array index at the same place."""
        if self.shape != other.shape:
            return False
        spine = np.outer(np.arange(self.shape[0]), [1, 0, 0])
        offsets = np.vstack([self.corners(0) - other.corners(0), self.points(spine) - other.points(spine)])
        return bool(np.abs(offsets).max() < TOLERANCE_MM)


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in box)


def start_of(box: Box) -> np.ndarray:
    return np.array([span.start for span in box])


def box_of(indices: np.ndarray) -> Box:
    """The box around n x 3 whole indices."""
    if not len(indices):
        return NOWHERE
    return tuple(slice(int(a), int(b) + 1) for a, b in zip(indices.min(axis=0), indices.max(axis=0)))


def _extend(x: np.ndarray, known_x: np.ndarray, known_y: np.ndarray) -> np.ndarray:
    """Piecewise linear interpolation that carries its end slopes on beyond the ends."""
    right = np.clip(np.searchsorted(known_x, x), 1, len(known_x) - 1)
    slope = (known_y[right] - known_y[right - 1]) / (known_x[right] - known_x[right - 1])
    return known_y[right] + slope * (x - known_x[right])
