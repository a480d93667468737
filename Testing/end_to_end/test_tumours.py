"""Liver cancers, the vena cava and thick slices."""

import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.core.structures import HEPATIC_VEINS, LESIONS, LIVER, PORTAL_VEIN
from LiverRandomWalkLib.imaging.filters import random_field
from LiverRandomWalkLib.imaging.partial_volume import thickness_mm
from LiverRandomWalkLib.imaging.resample import mask_on, resample
from LiverRandomWalkLib.phantom import LESION
from Testing.helpers import ball, dice, whole, with_voxels


def with_cancer(phantom, level_hu, vessels_hu):
    """The scan with a mottled tumour of 6 cm around a dark core, crossed by winding vessels; and its mask."""
    grid, rng = phantom.scan.grid, np.random.default_rng(1)
    tumour, rim = ball(grid, LESION, 30), ball(grid, LESION, 16)
    nodules, first, second = (random_field(grid.shape, mm / grid.spacing_mm, rng) for mm in (14, 20, 20))
    hu = level_hu + 9 * nodules + vessels_hu * (np.hypot(first, second) < 0.25) + rng.normal(0, 9, grid.shape)
    return with_voxels(phantom.scan, np.where(tumour & ~rim, hu, phantom.scan.voxels)), tumour


@pytest.mark.parametrize(("level_hu", "vessels_hu"), [(128, 70), (92, 0)], ids=["mosaic", "washout"])
def test_a_cancer_is_found_whole_and_not_just_its_core(phantom, level_hu, vessels_hu):
    scan, tumour = with_cancer(phantom, level_hu, vessels_hu)
    assert dice(whole(lib.segment(scan, lesions=True), LESIONS), tumour) > 0.65  # the core alone gives 0.26


def test_a_tumours_own_vessels_are_not_drawn_as_veins(phantom):
    scan, _ = with_cancer(phantom, 100, 80)
    veins = whole(lib.segment(scan, structures="veins"), PORTAL_VEIN, HEPATIC_VEINS)
    assert scan.grid.volume_ml(veins) > 8 and scan.grid.volume_ml(veins & ball(scan.grid, LESION, 24)) < 0.3


def test_the_vena_cava_is_left_out_of_a_real_liver(data):
    folder = data / "train" / "amos_0018"
    cava, liver = lib.read(folder / "vena_cava.nii.gz"), lib.segment(folder / "ct.nii.gz").segmentation[LIVER]
    inside = mask_on(liver, cava.grid)
    assert inside.like(inside.voxels & (cava.voxels[inside.box] > 0)).volume_ml < 10


@pytest.mark.parametrize("name", ["ircad_17", "chaos_03"])
def test_thick_slices_give_the_volume_of_thin_ones(data, name):
    scan = lib.read(data / "test" / name / "ct.nii.gz")
    thick = resample(scan, scan.grid.covering([10, *scan.grid.spacing_mm[1:]]))
    assert lib.segment(thick).liver_ml == pytest.approx(lib.segment(scan).liver_ml, rel=0.03)


def test_the_rim_of_a_real_tumour_in_late_arterial_phase_is_no_hepatic_tree(data):
    result = lib.segment(data / "unlabelled" / "hcctace_007" / "arterial.nii.gz", structures="veins")
    assert HEPATIC_VEINS not in result.segmentation and "hepatic veins are not drawn" in " ".join(result.notes)


def test_overlapping_slices_count_at_their_thickness():
    noise, grid = np.random.default_rng(0).normal(100, 20, (60, 40, 40)), lib.Grid.upright((29, 40, 40), (2, 1, 1))
    overlapping = np.array([noise[first : first + 4].mean(axis=0) for first in range(0, 57, 2)])
    assert thickness_mm(lib.Volume(overlapping, grid), 0) == pytest.approx(4, rel=0.1)
    assert thickness_mm(lib.Volume(noise[:29], grid), 0) == 2
