"""The papers' methods: each stage does its own work, and a result says whether it can be trusted."""

import dataclasses

import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.progress import silent
from LiverRandomWalkLib.core.structures import LIVER, SPLEEN
from LiverRandomWalkLib.imaging.morphology import erode
from LiverRandomWalkLib.imaging.resample import nearest
from LiverRandomWalkLib.io.models import load_model
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.methods.anatomy import recipe as anatomy
from LiverRandomWalkLib.methods.anatomy.seeds import seeds_around_band
from LiverRandomWalkLib.methods.texture import recipe as texture
from LiverRandomWalkLib.methods.texture.one_window import histogram_seeds
from LiverRandomWalkLib.phantom import LEFT_LOBE
from Testing.helpers import ball, dice, whole, with_voxels

PAPERS = pytest.mark.parametrize("method", ["texture", "anatomy"])


def liver_by(method, phantom, voxels, **options):
    return lib.segment(with_voxels(phantom.scan, voxels), method=method, **options).mask.voxels > 0


def painted(phantom, region, hu):
    voxels = phantom.scan.voxels.copy()
    voxels[region] = np.random.default_rng(0).normal(hu, 9, np.count_nonzero(region))
    return voxels


def along(phantom, axis):
    return phantom.scan.grid.all_points()[:, axis].reshape(phantom.scan.grid.shape)


@pytest.mark.parametrize("recipe", [texture, anatomy])
def test_the_liver_is_found_without_any_net(phantom, monkeypatch, recipe):
    monkeypatch.setattr("LiverRandomWalkLib.networks.unet.run", None)
    prediction = recipe.predict(Overview(phantom.scan), Options(), silent)
    truth = nearest(phantom.labels, prediction.image.volume.grid).voxels
    assert dice(prediction.probabilities[LIVER] > 0.5, truth) > 0.93


@PAPERS
def test_a_good_result_is_ok_and_has_its_lesions(phantom, method):
    result = lib.segment(phantom.scan, method=method, lesions=True)
    assert result.status == "ok" and dice(result.mask.voxels == 2, phantom.labels.voxels == 2) > 0.75


def test_a_poor_result_is_for_review(phantom):
    result = lib.segment(phantom.scan, method="anatomy", beta=0)
    assert dice(result.mask.voxels, phantom.labels.voxels) < 0.9  # blind to the edges, so they do matter
    assert "differs by" in " ".join(result.reasons)


def test_a_mask_that_is_a_little_too_small_all_over_is_for_review(phantom):
    inner = erode(erode(phantom.labels.voxels > 0), 2, (1, 2))
    assert dice(inner, phantom.labels.voxels) < 0.9
    result = lib.read_result(phantom.scan, lib.Volume(inner.astype(np.uint8), phantom.scan.grid))
    assert "differs by" in " ".join(result.reasons)


@PAPERS
def test_a_large_tumour_at_the_edge_is_kept(phantom, method):
    liver, x = phantom.labels.voxels > 0, along(phantom, 0)
    edge = phantom.scan.grid.points(np.argwhere(liver & (x < x[liver].min() + 4))).mean(axis=0)
    tumour = ball(phantom.scan.grid, edge + np.array([12, 0, 0]), 32) & liver
    assert liver_by(method, phantom, painted(phantom, tumour, 45))[tumour].mean() > 0.8


def test_the_probability_image_adds_to_texture_where_a_spleen_of_the_livers_level_meets_it(phantom, monkeypatch):
    liver, spleen, grid = phantom.labels.voxels > 0, whole(phantom.structures, SPLEEN), phantom.scan.grid
    way = np.linspace(LEFT_LOBE, phantom.structures[SPLEEN].middle(), 9)
    bridge = np.any([ball(grid, point, 22) for point in way], axis=0) & ~liver
    voxels = painted(phantom, spleen | bridge, np.median(phantom.scan.voxels[liver]))
    with_it = dice(liver_by("texture", phantom, voxels), liver)

    def everywhere(body, *_):
        return body.like(np.full(body.voxels.shape, 0.5, np.float32))

    monkeypatch.setattr(texture, "probability_image", everywhere)
    monkeypatch.setattr(texture, "gated_seeds", lambda hu, peak, _: histogram_seeds(hu, peak, np.array([3, 1.5, 1.5])))
    assert with_it > dice(liver_by("texture", phantom, voxels), liver) + 0.02


def test_the_probability_image_tells_liver_and_steers_the_walker(phantom):
    overview = Overview(phantom.scan)
    given = texture.seeded(overview, load_model(None, "texture"))
    truth = nearest(phantom.labels, given.grey.volume.grid).voxels > 0
    assert given.probability[truth].mean() > given.probability[~truth].mean() + 0.7
    flat = dataclasses.replace(given, grey=given.grey.like(np.zeros_like(given.grey.voxels)))
    steered, unsteered = (texture.walked(flat, alpha) > 0.5 for alpha in (None, 0))
    assert dice(steered, given.probability > 0.5) > dice(unsteered, given.probability > 0.5) + 0.005


def test_the_rib_cage_keeps_anatomy_out_of_a_body_wall_that_looks_like_liver(phantom):
    voxels, x = phantom.scan.voxels, along(phantom, 0)
    wall = (x < -120) & (voxels > 0) & (voxels < 90) & (phantom.labels.voxels == 0)
    found = liver_by("anatomy", phantom, painted(phantom, wall | (phantom.labels.voxels > 0), 65))
    assert dice(found, phantom.labels.voxels) > 0.85 and phantom.scan.grid.volume_ml(found & (x < -160)) < 3


def test_a_rib_cage_that_is_drawn_too_small_cuts_off_no_liver(phantom, monkeypatch):
    def too_small(*arguments, find=anatomy.find_landmarks, **options):
        landmarks = find(*arguments, **options)
        landmarks.cage_depth_mm[...] -= 35
        return landmarks

    monkeypatch.setattr(anatomy, "find_landmarks", too_small)
    assert dice(liver_by("anatomy", phantom, phantom.scan.voxels), phantom.labels.voxels) > 0.93


def test_anatomy_follows_a_level_that_drifts_from_lobe_to_lobe(phantom):
    liver, x = phantom.labels.voxels > 0, along(phantom, 0)
    voxels = phantom.scan.voxels + liver * (60 + 50 * np.clip((x + 80) / 120, 0, 1))
    assert liver_by("anatomy", phantom, voxels)[liver & (x > 0)].mean() > 0.8


def test_a_slice_has_at_most_1200_seeds_and_they_line_the_band():
    radius = np.hypot(*(np.indices((400, 400)) - 200))
    seeds = seeds_around_band(radius < 150, radius > 170)
    assert [np.count_nonzero(seeds == label) for label in (1, 2)] == [600, 600]
    assert radius[seeds == 1].min() > 148 and radius[seeds == 2].max() < 172


@PAPERS
def test_the_seeds_that_a_user_sees_agree_with_the_result(phantom, method):
    prediction = Session(phantom.scan, Options(method)).editor.prediction
    liver = prediction.probabilities[LIVER] > 0.5
    assert liver[prediction.seeds == 1].mean() > 0.99 and liver[prediction.seeds == 2].mean() < 0.02
    assert np.count_nonzero(prediction.seeds == 0) > 0.1 * np.count_nonzero(liver)
