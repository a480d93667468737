"""Small tools that tests share."""

import itertools
import json

import numpy as np
from scipy import ndimage

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.cli.main import main
from LiverRandomWalkLib.io.images import write_image

AXIS_ORDERS = list(itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3)))


def dice(a, b):
    a, b = np.asarray(a) > 0, np.asarray(b) > 0
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def reordered(volume, order, signs):
    """The same voxels at the same places, stored along other axes."""
    affine = volume.grid.affine[:, [*order, 3]].copy()
    voxels = volume.voxels.transpose(order)[tuple(slice(None, None, sign) for sign in signs)]
    for axis, sign in enumerate(signs):
        if sign < 0:
            affine[:, 3] += affine[:, axis] * (voxels.shape[axis] - 1)
            affine[:, axis] *= -1
    return Volume(np.ascontiguousarray(voxels), Grid(voxels.shape, affine))


def with_voxels(volume, voxels):
    return Volume(voxels, Grid(voxels.shape, volume.grid.affine))


def ball(grid, centre, radius_mm):
    points = grid.all_points()
    return (np.linalg.norm(points - centre, axis=1) <= radius_mm).reshape(grid.shape)


def saved(volume, path):
    write_image(volume, path, overwrite=True)
    return path


def run(capsys, *arguments):
    """The command line with --json: its exit code and its object."""
    capsys.readouterr()
    code = main([*map(str, arguments), "--json"])
    return code, json.loads(capsys.readouterr().out)


def tilted(scan, degrees=15):
    """The same anatomy, with each slice's pixels shifted along y and its position the other way."""
    shift = np.tan(np.radians(degrees)) * scan.grid.spacing_mm[0] / scan.grid.spacing_mm[1]
    spare = int(np.ceil(shift * len(scan.voxels)))
    grid = scan.grid.extended(
        (slice(0, len(scan.voxels)), slice(-spare, scan.grid.shape[1]), slice(0, scan.grid.shape[2]))
    )
    affine = grid.affine.copy()
    affine[:3, 0] += shift * affine[:3, 1]
    planes = np.pad(scan.voxels, [(0, 0), (spare, 0), (0, 0)], constant_values=-1000)
    voxels = np.array([ndimage.shift(plane, (-shift * k, 0), order=1, cval=-1000) for k, plane in enumerate(planes)])
    return Volume(voxels, Grid(grid.shape, affine))


def whole(masks, *structures):
    """Those of the structures that a result or a segmentation has, as one mask on its whole grid."""
    masks = getattr(masks, "segmentation", masks)
    found = [masks[own].on(masks.grid.box).voxels for own in structures if own in masks]
    return np.any([np.zeros(masks.grid.shape, bool), *found], axis=0)
