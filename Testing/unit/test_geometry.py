import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.editing.masks import thresholded, thresholded_again
from LiverRandomWalkLib.imaging import morphology
from LiverRandomWalkLib.imaging.filters import extreme3, median3, smooth
from LiverRandomWalkLib.imaging.resample import nearest, resample
from Testing.helpers import AXIS_ORDERS, ball, reordered

SEEDS = st.integers(0, 2**32 - 1)
SLOPE = np.array([0.5, -2.0, 1.25])


def random_grid(seed, oblique=False, uneven=False):
    rng = np.random.default_rng(seed)
    grid = Grid.upright(rng.integers(20, 30, 3), rng.uniform(1, 2.5, 3), rng.uniform(-100, 100, 3))
    affine = grid.affine.copy()
    if oblique:
        affine[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.4, 3)).as_matrix() @ affine[:3, :3]
        affine[:3, 0] += 0.2 * affine[:3, 1]
    steps = rng.choice([1.0, 2.0], grid.shape[0] - 1)
    return Grid(grid.shape, affine, np.append(0, np.cumsum(steps / steps.mean())) if uneven else None)


def ramp(grid):
    return (grid.all_points() @ SLOPE).reshape(grid.shape)


@given(SEEDS, st.booleans(), st.booleans())
def test_points_and_indices_are_inverse_and_crops_stay_in_place(seed, oblique, uneven):
    grid = random_grid(seed, oblique, uneven)
    indices = np.random.default_rng(seed).uniform(-3, 30, (20, 3))
    assert grid.indices(grid.points(indices)) == pytest.approx(indices)
    crop = grid.crop((slice(3, 15), slice(2, None), slice(5, 9)))
    assert crop.points(np.array([[7, 1, 2]])) == pytest.approx(grid.points(np.array([[10, 3, 7]])))


@given(SEEDS, st.booleans(), st.booleans(), st.sampled_from([0.7, 3.0]))
def test_resampling_keeps_a_linear_function(seed, oblique, uneven, mm):
    grid = random_grid(seed, oblique, uneven)
    target = Grid.upright((3, 3, 3), [mm] * 3, grid.corners().mean(axis=0) - mm)
    assert resample(Volume(ramp(grid), grid), target).voxels == pytest.approx(ramp(target), abs=0.9)


@pytest.mark.parametrize(("order", "signs"), AXIS_ORDERS)
def test_every_axis_order_is_the_same_volume(order, signs):
    grid = random_grid(1)
    volume = Volume(np.random.default_rng(0).integers(0, 200, grid.shape), grid)
    other = reordered(volume, order, signs)
    working = other.grid.covering((3, 2, 2))
    assert working.matches(grid.covering((3, 2, 2)))
    assert resample(other, working).voxels == pytest.approx(resample(volume, working).voxels, abs=1e-3)
    assert np.array_equal(nearest(other, grid).voxels, volume.voxels)
    assert other.grid.upright_spacing_mm == pytest.approx(grid.spacing_mm)


@given(SEEDS, st.booleans(), st.booleans())
def test_a_ball_has_its_volume_on_any_grid_and_after_moving(seed, oblique, uneven):
    grid = random_grid(seed, oblique, uneven)
    mask = Volume(ball(grid, grid.corners().mean(axis=0), 9), grid)
    moved = nearest(mask, Grid.upright((60, 60, 60), [0.41] * 3, grid.corners().mean(axis=0) - 12))
    assert grid.volume_ml(mask.voxels) == pytest.approx(4 / 3 * np.pi * 0.9**3, rel=0.08)
    assert moved.grid.volume_ml(moved.voxels) == pytest.approx(grid.volume_ml(mask.voxels), rel=0.08)


def test_values_are_clamped_before_averaging_and_the_outside_is_filled():
    volume = Volume(np.array([-3024, 100] * 4).reshape(2, 2, 2), Grid.upright((2, 2, 2), (1, 1, 1)))
    target = Grid.upright((1, 1, 2), (2, 2, 2), (0.5, 0.5, 0.5))
    assert resample(volume, target, (-200, 400), outside=7).voxels.ravel() == pytest.approx([-50, 7])


@given(SEEDS)
def test_fast_filters_equal_scipys(seed):
    image = np.random.default_rng(seed).random((9, 12, 14))
    mask = image > 0.4
    assert np.array_equal(morphology.dilate(~mask, 2), ndimage.binary_dilation(~mask, iterations=2))
    assert np.array_equal(morphology.erode(mask), ndimage.binary_erosion(mask, border_value=1))
    assert np.array_equal(morphology.fill_holes(mask), ndimage.binary_fill_holes(mask))
    assert np.array_equal(morphology.fill_holes(mask, in_plane=True)[4], ndimage.binary_fill_holes(mask[4]))
    assert np.array_equal(median3(image), ndimage.median_filter(image, (1, 3, 3), mode="nearest"))
    assert smooth(image, (1, 1, 1))[4, 5, 6] == pytest.approx(
        ndimage.gaussian_filter(image, 1, radius=3)[4, 5, 6], abs=1e-5
    )


def test_the_fast_extremes_equal_scipys():
    image = np.random.default_rng(0).random((3, 9, 11))
    assert np.array_equal(extreme3(image, np.minimum), ndimage.minimum_filter(image, (1, 3, 3)))
    assert np.array_equal(extreme3(image, np.maximum), ndimage.maximum_filter(image, (1, 3, 3)))


@pytest.mark.parametrize(("oblique", "uneven"), [(False, False), (True, False), (False, True)])
def test_a_mask_drawn_again_in_part_is_that_of_the_whole_probability(oblique, uneven):
    grid = random_grid(1, oblique, uneven)
    working, centre = grid.covering([1.5] * 3), grid.corners().mean(axis=0)
    before, bump = (
        ndimage.gaussian_filter(ball(working, centre + at, mm).astype("f4"), 1) for at, mm in ((0, 12), (8, 7))
    )
    earlier, edited = (Patch.of(Volume(own, working)) for own in (before, np.maximum(before, bump)))
    again, whole = thresholded_again(edited, earlier, thresholded(earlier, grid)), thresholded(edited, grid)
    differing = np.count_nonzero(again.on(grid.box).voxels != whole.on(grid.box).voxels)
    assert whole.count > 1.03 * thresholded(earlier, grid).count and differing <= (
        0.005 * whole.count if oblique else 0
    )
