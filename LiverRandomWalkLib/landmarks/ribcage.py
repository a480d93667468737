"""The region inside the ribs: a closed B-spline through their centroids in each slice."""

from __future__ import annotations

import numpy as np

from ..core.volume import Volume
from ..imaging.morphology import components

_RAYS = 72
_BONE_MIN_HU = 170.0
_MAX_RIB_MM2 = 600.0
_KNOTS = 14
#: How far centroids are borrowed from the slices above and below.
_BORROW_MM = 12.0
#: Bright spots this far inside the curve are contrast in organs, not ribs.
_INWARD_LIMIT_MM = 9.0


def rib_centroids(scan: Volume, body: np.ndarray) -> np.ndarray:
    """Slice, row and column of each small bright spot in each slice."""
    bone = body & (scan.voxels > _BONE_MIN_HU)
    labels, sizes = components(bone, in_plane=True)
    sums = np.column_stack([np.bincount(labels[bone], index, len(sizes)) for index in np.nonzero(bone)])
    ribs = (sizes > 0) & (sizes * scan.grid.spacing_mm[1:].prod() < _MAX_RIB_MM2)
    return sums[ribs] / sizes[ribs, None]


def cage_depth_mm(centroids: np.ndarray, body: np.ndarray, centre: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """How far each voxel lies inside the rib cage, along the ray from the body's axis ("Ribcage removal").

    The paper joins the centroids and borrows from the next slices when the area collapses. Here the
    curve is a least-squares fit that always borrows, with a weight that falls with distance, and
    where there are no ribs at all it runs under the skin at the ribs' usual depth.
    """

    def polar(rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, x = (rows - centre[0]) * spacing_mm[1], (columns - centre[1]) * spacing_mm[2]
        return np.arctan2(y, x) / (2 * np.pi) % 1, np.hypot(y, x)

    rays = np.arange(_RAYS) / _RAYS
    skin_mm = _skin_mm(body, centre, spacing_mm, rays)
    slices = centroids[:, 0].round().astype(int)
    turns, radius_mm = polar(centroids[:, 1], centroids[:, 2])
    wall_mm = skin_mm[slices, (turns * _RAYS).round().astype(int) % _RAYS] - radius_mm
    outer = (wall_mm > 3) & (wall_mm < 0.7 * radius_mm)
    usual_wall_mm = float(np.quantile(wall_mm[outer], 0.3)) if outer.any() else 15.0
    basis, ray_basis = periodic_basis(turns, _KNOTS), periodic_basis(rays, _KNOTS)
    heights_mm = np.arange(len(body)) * spacing_mm[0]
    borrowed = np.exp(-np.abs(heights_mm[:, None] - heights_mm) / _BORROW_MM)
    skin_weight = 0.02 * borrowed.sum(axis=1).max()
    inset_mm = usual_wall_mm * (1 + 0.5 * np.minimum(np.sin(2 * np.pi * rays), 0))  # the front wall is thin
    ribs = outer & (wall_mm < usual_wall_mm + 25)
    for _ in range(4):
        normal, moment = np.zeros((len(body), _KNOTS, _KNOTS)), np.zeros((len(body), _KNOTS))
        np.add.at(normal, slices[ribs], basis[ribs, :, None] * basis[ribs, None])
        np.add.at(moment, slices[ribs], basis[ribs] * radius_mm[ribs, None])
        normal = np.tensordot(borrowed, normal, 1) + skin_weight * ray_basis.T @ ray_basis / 5
        moment = borrowed @ moment + skin_weight * (skin_mm - inset_mm) @ ray_basis / 5
        control_mm = np.linalg.solve(normal, moment[..., None])[..., 0]
        ribs = outer & (radius_mm > (basis * control_mm[slices]).sum(axis=1) - _INWARD_LIMIT_MM)
    turns, radius_mm = polar(*np.indices(body.shape[1:]).reshape(2, -1))
    depth = control_mm.astype(np.float32) @ periodic_basis(turns, _KNOTS).T.astype(np.float32)
    return (depth - radius_mm.astype(np.float32)).reshape(body.shape)


def _skin_mm(body: np.ndarray, centre: np.ndarray, spacing_mm: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The length of body along each ray, in each slice."""
    step_mm = spacing_mm[1:].min()
    along = (np.arange(max(body.shape[1:])) + 0.5) * step_mm
    rows = (centre[0] + np.outer(np.sin(2 * np.pi * rays), along) / spacing_mm[1]).round().astype(int)
    columns = (centre[1] + np.outer(np.cos(2 * np.pi * rays), along) / spacing_mm[2]).round().astype(int)
    padded = np.pad(body, [(0, 0), (1, 1), (1, 1)])
    return padded[:, rows.clip(-1, body.shape[1]) + 1, columns.clip(-1, body.shape[2]) + 1].sum(axis=2) * step_mm


def periodic_basis(turns: np.ndarray, knots: int, order: int = 3) -> np.ndarray:
    """The uniform periodic B-splines at `turns` (0 to 1 round the curve), by de Boor's recursion.

    The result has a row for each turn and a column for each knot. Order 3 is the paper's.
    Importing `scipy.interpolate` for this would take a tenth of a whole run.
    """
    offset = (np.asarray(turns)[:, None] * knots % knots - np.arange(knots)) % knots
    basis = (np.floor(offset) % knots == 0).astype(float)
    for degree in range(1, order):
        basis = (offset * basis + (degree + 1 - offset) * np.roll(basis, -1, axis=1)) / degree
    return basis
