"""Each stage of a method, and each of its doubts, has an effect that can be seen from outside."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.io.atomic import Output
from LiverRandomWalkLib.io.models import load_model, save_model
from LiverRandomWalkLib.networks.description import FORMAT_1, FusedDescription
from Testing.helpers import ball, with_voxels

STORED = Path(__file__).parents[1] / "stored"


def changed_model(path, original=None, description=None, **parts):
    """The shipped model or a stored one, with other parts or another description."""
    model = load_model(original, "fused")
    parts = {name: model.part(name) for name in ("net", "fine", "surface", "lesion")} | parts
    description = description or FusedDescription.of(model.record)
    save_model(Output(path), "fused", parts, {"description": dataclasses.asdict(description)})
    return path


def with_shifted_second_net(path, liver, lesions):
    fine = load_model(None, "fused").part("fine")
    return changed_model(path, fine={**fine, "head.bias": fine["head.bias"] + np.float16([liver, lesions])})


def test_the_walker_of_fused_moves_the_surface_onto_the_edges(phantom):
    prediction = Session(phantom.scan).editor.prediction
    nets, walker = prediction.probability_image > 0.5, prediction.probabilities[LIVER] > 0.5
    hu = prediction.image.voxels

    def step_at_the_surface(mask):
        return np.mean([np.abs(np.diff(hu, axis=axis))[np.diff(mask, axis=axis)].mean() for axis in range(3)])

    assert np.count_nonzero(nets != walker) > 300 and step_at_the_surface(walker) > step_at_the_surface(nets)


def test_two_livers_in_one_file_are_for_review(phantom):
    result = lib.segment(with_voxels(phantom.scan, np.vstack([phantom.scan.voxels] * 2)))
    assert "looks like liver" in " ".join(result.reasons)


def test_the_second_net_draws_the_surface_and_the_lesions(phantom, result, tmp_path):
    found = lib.segment(phantom.scan, model=with_shifted_second_net(tmp_path / "m.npz", -3, -30), lesions=True)
    assert found.liver_ml < 0.985 * result.liver_ml and result.lesions and not found.lesions


def test_stages_that_disagree_are_for_review(phantom, tmp_path):
    result = lib.segment(phantom.scan, model=with_shifted_second_net(tmp_path / "m.npz", -9, 0))
    assert "stages disagree" in " ".join(result.reasons)


@pytest.mark.parametrize(
    ("place", "where"), [((-175, 0, -20), "outside the rib cage"), ((-60, 0, 135), "above the dome")]
)
def test_liver_in_the_wrong_position_is_for_review(phantom, place, where):
    voxels = np.pad(phantom.scan.voxels, [(0, 25), (0, 0), (25, 0)], "edge")
    grid = phantom.scan.grid.extended(
        (slice(0, len(voxels)), phantom.scan.grid.box[1], slice(-25, voxels.shape[2] - 25))
    )
    mask = np.pad(phantom.labels.voxels > 0, [(0, 25), (0, 0), (25, 0)]) | ball(grid, place, 32)
    result = lib.read_result(lib.Volume(voxels, grid), lib.Volume(mask.astype(np.uint8), grid))
    (finding,) = (finding for finding in result.findings if where in finding.text)
    assert finding.point == pytest.approx(place, abs=20)


@pytest.mark.parametrize(
    ("method", "form", "options"), [("fused", 1, {}), ("fused", 2, {}), ("texture", 1, {"alpha": 0.5})]
)
def test_a_model_of_an_earlier_format_gives_the_mask_that_it_gave_then(method, form, options):
    model = STORED / f"{method}-{form}.npz"
    result = lib.segment(lib.make_phantom((6, 4, 4)).scan, method=method, model=model, **options)
    assert lib.evaluate(result, STORED / f"{method}-1-mask.nii.gz").dice > 0.999


def test_a_model_is_read_by_its_own_order_of_features(tmp_path):
    stored, last = STORED / "fused-2.npz", len(FORMAT_1.features) - 1
    trees = {name: load_model(stored, "fused").part(name) for name in ("surface", "lesion")}
    parts = {name: {**own, "feature": last - own["feature"]} for name, own in trees.items()}
    path = changed_model(
        tmp_path / "m.npz", stored, dataclasses.replace(FORMAT_1, features=FORMAT_1.features[::-1]), **parts
    )
    first, second = (lib.segment(lib.make_phantom((6, 4, 4)).scan, model=own, lesions=True) for own in (path, stored))
    assert np.array_equal(first.mask.voxels, second.mask.voxels)


def test_a_model_that_needs_an_unknown_feature_is_refused(phantom, tmp_path):
    later = dataclasses.replace(FORMAT_1, features=(*FORMAT_1.features, ("of a later release", 0, 1)))
    with pytest.raises(lib.InputError, match="Update LiverRandomWalk"):
        lib.segment(phantom.scan, model=changed_model(tmp_path / "m.npz", STORED / "fused-2.npz", later))
