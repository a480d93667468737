import json

import numpy as np
import pytest

from LiverRandomWalkLib import Grid, InputError, Patient, Plane, Volume, resect, volumetry
from LiverRandomWalkLib.analysis.cuts import WHOLE, PlaneCut
from LiverRandomWalkLib.analysis.lesions import measure_lesions
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.structures import LESIONS
from LiverRandomWalkLib.io.markups import read_planes
from Testing.helpers import AXIS_ORDERS, ball, reordered

GRID = Grid.upright((50, 100, 100), (4, 2, 2), (-99, -99, -98))
ADULT = Patient(170, 70)


@pytest.fixture(scope="module")
def block():
    """A liver of 160 x 100 x 100 mm in a shell of fat, with a lesion of 100 mL in its right half."""
    labels, hu = np.zeros(GRID.shape, np.uint8), np.full(GRID.shape, -1000, np.int16)
    hu[:, 15:85, 3:97] = -100
    labels[10:35, 25:75, 10:90] = 1
    labels[15:25, 30:55, 15:40] = 2
    hu[labels == 1], hu[labels == 2] = 100, 40
    return Volume(hu, GRID), Volume(labels, GRID)


def test_the_formulas_test_vectors():
    assert (ADULT.bsa_m2, ADULT.vauthey_ml, ADULT.urata_ml) == pytest.approx((1.8181, 1509.7, 1286.4), rel=1e-4)
    assert Patient(recipient_kg=70).graft_percent(650) == pytest.approx(0.929, abs=1e-3)
    assert Patient(recipient_kg=70, density_g_ml=0.8).graft_percent(650) == pytest.approx(0.743, abs=1e-3)
    assert Patient(80, 11).vauthey_ml is None and ADULT.graft_percent(650) is None


@pytest.mark.parametrize("values", [(1.7, 70), (170, 70_000), (70, 170), (float("nan"), 70)])
def test_sizes_in_other_units_or_swapped_are_refused(values):
    with pytest.raises(InputError):
        Patient(*values)


@pytest.mark.parametrize("order", AXIS_ORDERS[::7])
def test_volumetry_of_a_block(block, order):
    found = volumetry(*(reordered(volume, *order) for volume in block), ADULT)
    assert (found.total_ml, found.lesion_ml, found.lesion_free_ml, found.craniocaudal_mm) == pytest.approx(
        (1600, 100, 1500, 100)
    )
    assert (found.mean_hu, found.sd_hu) == pytest.approx((100, 0), abs=1e-3)


def test_without_accepted_lesions_none_are_subtracted(phantom, result):
    found = volumetry(phantom.scan, result)
    assert (
        found.lesion_ml is None
        and found.candidate_ml > 10
        and ("Lesion and lesion-free volume", "lesions not assessed") in found.rows()
    )
    assert volumetry(phantom.scan, result, accept_lesions=True).lesion_ml == pytest.approx(found.candidate_ml, abs=0.05)


@pytest.mark.parametrize("order", AXIS_ORDERS[::7])
def test_the_remnant_of_the_test_vector(block, order):
    scan, mask = (reordered(volume, *order) for volume in block)
    found = resect(scan, mask, [Plane((35, 0, 0), (1, 0, 0))], "left", Patient(170, 70, recipient_kg=100))
    assert (found.remnant_ml, found.resected_ml, found.measured_percent) == pytest.approx((450, 1150, 30.0))
    assert (found.standardised_percent, found.graft_percent) == pytest.approx((29.8, 1.05), abs=0.01)
    assert resect(scan, mask, [Plane((35, 0, 0), (1, 0, 0))], "behind").future_remnant_ml == pytest.approx(1050)


def test_oblique_planes_cut_a_cap_and_a_wedge_from_a_ball():
    def removed_ml(*planes):
        share = Patch.zeros(GRID, GRID.box, np.uint8)
        PlaneCut(planes).apply(share)
        return share.voxels[ball(GRID, (0, 0, 0), 60)].sum() / WHOLE * GRID.voxel_ml

    normal = np.array([1, -2, 2]) / 3
    assert removed_ml(Plane(20 * normal, normal)) == pytest.approx(np.pi * 4**2 * (18 - 4) / 3, rel=0.01)
    quarter = Plane((0, 0, 0), (1, 1, 0)), Plane((0, 0, 0), (0, 0, 1))
    assert removed_ml(*quarter) == pytest.approx(np.pi * 6**3 / 3, rel=0.01)


def test_a_cut_off_liver_has_lower_bounds_and_no_ratios(block):
    scan, mask = (volume.crop((slice(0, 30), slice(None), slice(None))) for volume in block)
    found = resect(scan, mask, [Plane((35, 0, 0), (1, 0, 0))], "front", Patient(170, 70, 70))
    assert found.lower_bound and {
        found.remnant_percent,
        found.measured_percent,
        found.standardised_percent,
        found.graft_percent,
    } == {None}
    assert [name for name, value in found.rows() if "%" in value] == ["Minimum, living donor"]
    assert found.rows()[0][1] == "at least 360 mL"


def test_a_cut_off_end_that_goes_leaves_the_remnants_own_figures(block):
    scan, mask = (volume.crop((slice(0, 30), slice(None), slice(None))) for volume in block)
    across = [Plane((0, 0, -40), (0, 0, 1))]
    found = resect(scan, mask, across, "behind", Patient(170, 70, 70))
    assert found.resected_lower_bound and not found.remnant_lower_bound
    assert found.standardised_percent == pytest.approx(100 * found.future_remnant_ml / 1509.7, rel=1e-3)
    assert found.measured_percent is None and found.graft_percent is None
    other = resect(scan, mask, across, "front", Patient(170, 70, 70))
    assert other.standardised_percent is None and other.graft_percent == pytest.approx(found.future_remnant_ml / 700)


@pytest.mark.parametrize(
    ("plane", "keep"),
    [
        (Plane((500, 0, 0), (1, 0, 0)), "front"),
        (Plane((0, 0, 0), (0, 0, 1)), "left"),
        (Plane((0, 0, 0), (1, 0, 0)), ""),
    ],
)
def test_a_cut_that_is_not_clear_is_refused(block, plane, keep):
    with pytest.raises(InputError):
        resect(*block, [plane], keep)


def test_markups_in_ras_and_bad_ones(tmp_path):
    path, plane = (
        tmp_path / "a.mrk.json",
        {"type": "Plane", "coordinateSystem": "RAS", "center": [1, 2, 3], "normal": [1, 0, 1], "controlPoints": [{}]},
    )
    path.write_text(json.dumps({"markups": [plane]}), encoding="utf-8-sig")
    assert read_planes(path) == [Plane((-1, -2, 3), (-1, 0, 1))]
    for markups in ([{**plane, "controlPoints": []}], [{**plane, "type": "Line"}], [{**plane, "normal": [0, 0, 0]}], 3):
        path.write_text(json.dumps({"markups": markups}))
        with pytest.raises(InputError):
            read_planes(path)


@pytest.mark.parametrize("order", AXIS_ORDERS[::9])
def test_a_lesions_diameter_is_axial(order):
    grid = Grid.upright((40, 50, 50), (2, 0.8, 0.8), (-20, -20, -40))
    x, y, z = grid.all_points().T
    egg = (((x + y) / 15) ** 2 / 2 + ((x - y) / 8) ** 2 / 2 + (z / 30) ** 2 <= 1).reshape(grid.shape)
    (lesion,) = measure_lesions({LESIONS: Patch.of(reordered(Volume(egg, grid), *order))}, (), new_are_candidates=True)
    assert (
        lesion.diameter_mm == pytest.approx(30, abs=1)
        and lesion.volume_ml == pytest.approx(15.08, rel=0.02)
        and lesion.candidate
    )
