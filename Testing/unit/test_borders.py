"""Borders, and the vessel trees' graph."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.core.border import Border
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.structures.trees import Branches, VoxelGraph, connected

RNG = np.random.default_rng(0)
ON_SHEET = RNG.uniform(-1, 1, (2000, 2)) * (70, 50)
NORMAL = np.array([0.8, -0.6, 0])


def sheet(heights):
    return np.outer(ON_SHEET[:, 0], (0.6, 0.8, 0)) + np.outer(ON_SHEET[:, 1], (0, 0, 1)) + np.outer(heights, NORMAL)


FLAT = Border.through("flat", sheet(np.zeros(2000)), NORMAL)


@pytest.mark.parametrize("side", [1, -1])
def test_a_sheet_follows_bent_points_and_faces_forwards(side):
    points = sheet(10 * np.cos(ON_SHEET[:, 0] / 40))
    border = Border.through("bent", points, side * NORMAL)
    assert np.abs(border.depth_mm(points)).mean() < 0.6
    assert np.median(border.depth_mm(points + 7 * NORMAL)) == pytest.approx(7 * side, abs=0.3)


def test_a_shell_encloses_an_ellipsoid():
    directions = RNG.normal(size=(2000, 3))
    points = directions / np.linalg.norm(directions, axis=1, keepdims=True) * (15, 20, 35)
    shell = Border.through("shell", points + 100, None)
    assert (shell.depth_mm(0.8 * points + 100) > 0).all() and (shell.depth_mm(1.2 * points + 100) < 0).all()
    assert np.abs(shell.depth_mm(shell.handles())).max() < 0.01


@given(st.lists(st.floats(-20, 20), min_size=1, max_size=5))
def test_a_border_passes_through_its_pins(heights):
    pins = FLAT.handles()[: len(heights)] + np.outer(heights, NORMAL)
    border = FLAT.pinned(pins)
    assert np.abs(border.depth_mm(pins)).max() < 1 and len(border.handles()) >= 5 - len(heights)
    assert np.abs(border.depth_mm(border.handles())).max(initial=0) < 0.01


def test_one_pin_moves_the_whole_sheet():
    assert (FLAT.pinned([10 * NORMAL]).depth_mm(sheet(np.zeros(2000))) < -8).all()


def drawn(*boxes):
    grid = Grid.upright((30, 60, 90), (2, 1, 1))
    mask = np.zeros(grid.shape, bool)
    for box in boxes:
        mask[box] = True
    return Patch.of(Volume(mask, grid))


TRUNK, SIDE = np.s_[10:14, 5:13, 2:80], np.s_[11:13, 13:50, 40:44]


def test_near_pieces_are_linked_and_far_ones_dropped():
    near, far = np.s_[11:13, 17:40, 20:23], np.s_[25:28, 50:54, 5:9]
    tree = connected(drawn(TRUNK, near, far))
    whole = tree.on(tree.grid.box).voxels
    assert ndimage.label(whole, np.ones((3, 3, 3)))[1] == 1 and whole[near].all() and not whole[far].any()
    assert connected(drawn(TRUNK, far), kept=drawn(far)).on(tree.grid.box).voxels[far].all()


def test_the_branch_at_a_point_runs_from_its_fork_to_its_tip():
    tree = drawn(TRUNK, SIDE)
    branch = Branches(tree, tree.grid.points(np.array([[12, 9, 0]]))).at(drawn(np.s_[11:13, 34:37, 40:44]))
    whole = branch.on(tree.grid.box).voxels
    assert whole[11:13, 24:50, 40:44].all() and not whole[TRUNK].any()


@pytest.mark.parametrize("seed", range(5))
def test_a_graph_without_shortcuts_has_the_pieces_of_its_mask(seed):
    voxels = np.random.default_rng(seed).random((9, 10, 11)) < 0.08 + 0.04 * seed
    graph = VoxelGraph(Patch.of(Volume(voxels, Grid.upright(voxels.shape, (1, 1, 1)))))
    pieces, expected = connected_components(graph.edges)[1], ndimage.label(voxels, np.ones((3, 3, 3)))[0][voxels]
    assert len(set(zip(pieces, expected))) == len(set(pieces)) == len(set(expected))
