import numpy as np
import pytest
from scipy.interpolate import BSpline

from LiverRandomWalkLib import Volume
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.landmarks.body import canny_body
from LiverRandomWalkLib.landmarks.overview import find_landmarks
from LiverRandomWalkLib.landmarks.ribcage import periodic_basis, rib_centroids
from Testing.helpers import dice, with_voxels


@pytest.fixture(scope="module")
def landmarks(phantom):
    return find_landmarks(phantom.scan)


def test_the_basis_is_scipys_and_closes():
    turns = np.linspace(0, 1, 57)
    basis = periodic_basis(turns, 8)
    assert basis[:, 2] == pytest.approx(
        np.nan_to_num(BSpline.basis_element(np.arange(2, 6), extrapolate=False)(8 * turns))
    )
    assert basis.sum(axis=1) == pytest.approx(1) and basis[0] == pytest.approx(basis[-1])


def test_the_body_holds_the_lungs_and_not_the_table(phantom, landmarks):
    points = landmarks.grid.points(np.argwhere(landmarks.body))
    assert points[:, 1].max() == pytest.approx(125, abs=4) and np.ptp(points[:, 0]) == pytest.approx(336, abs=6)
    assert (
        landmarks.body[landmarks.right_lung].all()
        and dice(canny_body(landmarks.hu, landmarks.grid.spacing_mm), landmarks.body) > 0.97
    )


def test_the_dome_is_the_top_of_the_liver_under_the_right_lung(phantom, landmarks):
    liver = phantom.labels.grid.points(np.argwhere(phantom.labels.voxels))
    assert landmarks.dome_point[2] == pytest.approx(liver[:, 2].max(), abs=7)
    assert landmarks.dome_point[:2] == pytest.approx(
        liver[liver[:, 2] > liver[:, 2].max() - 5, :2].mean(axis=0), abs=15
    )
    assert (landmarks.grid.points(np.argwhere(landmarks.right_lung))[:, 0] < 0).all()


def test_there_is_no_dome_without_lung(phantom):
    assert find_landmarks(phantom.scan.crop((slice(0, 35), slice(None), slice(None)))).dome is None


def test_the_cage_runs_through_the_ribs_and_holds_the_liver(phantom, landmarks):
    ribs = rib_centroids(Volume(landmarks.hu, landmarks.grid), landmarks.body)
    ribs = ribs[np.abs(ribs[:, 2] - landmarks.centre[1]) > 35]
    assert np.median(np.abs(landmarks.cage_depth_mm[tuple(ribs.round().astype(int).T)])) < 3
    assert np.mean(landmarks.cage_depth_mm[nearest(phantom.labels, landmarks.grid).voxels > 0] > 0) > 0.98


def test_a_slice_without_ribs_borrows_them(phantom, landmarks):
    voxels = phantom.scan.voxels.copy()
    voxels[48:53] = voxels[48:53].clip(None, 120)
    assert (
        dice(find_landmarks(with_voxels(phantom.scan, voxels)).cage_depth_mm[50] > 0, landmarks.cage_depth_mm[50] > 0)
        > 0.97
    )
