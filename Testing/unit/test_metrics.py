import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from LiverRandomWalkLib import Grid, InputError, Volume, evaluate
from LiverRandomWalkLib.analysis.metrics import comparison, sliver07_score
from LiverRandomWalkLib.core.patch import Patch
from Testing.helpers import AXIS_ORDERS, ball, reordered

GRID = Grid.upright((14, 18, 20), (2.5, 0.9, 1.2), (-40, 7, 300))


def blobs(seed, grid=GRID):
    fields = ndimage.gaussian_filter(np.random.default_rng(seed).random((2, *grid.shape)), (0, 2, 2, 2))
    return [
        Volume((field > np.quantile(field, 0.6)).astype(np.uint8), grid) for field in (fields[0], fields.sum(axis=0))
    ]


def test_overlaps_of_two_boxes():
    a, b = np.zeros((2, *GRID.shape), np.uint8)
    a[2:8, 2:12, 2:12], b[4:12, 2:12, 2:12] = 1, 1
    m = evaluate(Volume(a, GRID), Volume(b, GRID))
    assert (m.dice, m.voe, m.rvd, m.fn, m.fp, m.precision) == pytest.approx((8 / 14, 0.6, -0.25, 0.4, 0.2, 4 / 6))
    assert (m.accuracy, m.msd_mm, m.reference_ml) == pytest.approx((1 - 600 / a.size, 10, 800 * 2.7e-3))


@given(st.integers(0, 999), st.floats(0, 0.6))
def test_distances_equal_brute_force_on_a_sheared_grid(seed, shear):
    affine = GRID.affine.copy()
    affine[1, 0] = shear
    a, b = blobs(seed, Grid(GRID.shape, affine))
    surfaces = [a.grid.points(np.argwhere(m.voxels > ndimage.binary_erosion(m.voxels))) for m in (a, b)]
    table = cdist(*surfaces)
    mm, m, back = np.concatenate([table.min(axis=0), table.min(axis=1)]), evaluate(a, b), evaluate(b, a)
    assert (m.asd_mm, m.rmse_mm, m.msd_mm, m.within_2mm) == pytest.approx(
        (mm.mean(), np.sqrt(np.mean(mm**2)), mm.max(), np.mean(mm <= 2))
    )
    assert (back.dice, back.asd_mm, back.fn) == pytest.approx((m.dice, m.asd_mm, m.fp))


def test_the_values_are_medpys():
    medpy = pytest.importorskip("medpy.metric.binary")
    a, b = blobs(5)
    m, arguments = evaluate(a, b), (a.voxels, b.voxels, GRID.spacing_mm)
    assert (m.dice, m.rvd) == pytest.approx((medpy.dc(*arguments[:2]), medpy.ravd(*arguments[:2])))
    assert (m.asd_mm, m.msd_mm, m.hd95_mm) == pytest.approx(
        (medpy.assd(*arguments), medpy.hd(*arguments), medpy.hd95(*arguments))
    )


@given(st.sampled_from(AXIS_ORDERS), st.sampled_from(AXIS_ORDERS))
def test_masks_are_compared_in_patient_space(first, second):
    a, b = blobs(1)
    assert vars(evaluate(reordered(a, *first), reordered(b, *second))) == pytest.approx(vars(evaluate(a, b)))


def test_what_lies_beyond_a_cropped_reference_still_counts():
    a, b = blobs(2)
    b.voxels[7:] = 0
    assert evaluate(a, b.crop((slice(0, 7), slice(None), slice(None)))).dice == pytest.approx(evaluate(a, b).dice)


def test_the_score_of_zhengs_table_5():
    assert sliver07_score(8.36, -5.78, 1.22, 2.00, 18.99) == pytest.approx(70.7, abs=0.05)
    assert sliver07_score(6.4, 4.7, 1.0, 1.8, 19) == pytest.approx(75)


def test_too_large_is_positive_and_too_small_negative():
    grid = Grid.upright((30, 30, 30), (1, 1, 1))
    small, large = (Patch(ball(grid, (15, 15, 15), radius), grid, grid.box) for radius in (8, 11))
    grown = comparison(large, small).distances
    assert grown.at(np.array([[15, 15, 26.0]])) == pytest.approx(3, abs=0.7)
    centres, percent = comparison(small, large).distances.histogram()
    assert centres[percent.argmax()] == -3 and percent.sum() == pytest.approx(100)


def test_empty_masks():
    a, empty = blobs(1)[0], Volume(np.zeros(GRID.shape, np.uint8), GRID)
    m = evaluate(empty, a)
    assert (m.dice, m.rvd, m.asd_mm, m.summary()["asd_mm"]) == (0, -1, math.inf, None)
    with pytest.raises(InputError, match="reference is empty"):
        evaluate(a, empty)
