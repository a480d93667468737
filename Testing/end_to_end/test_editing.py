import dataclasses

import numpy as np
import pytest

import LiverRandomWalkLib as lib
from LiverRandomWalkLib.case.session import Session
from LiverRandomWalkLib.core.options import Options
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.editing.editor import Editor
from LiverRandomWalkLib.io.seeds import read_seeds
from LiverRandomWalkLib.phantom import LESION, SPLEEN
from Testing.helpers import AXIS_ORDERS, ball, dice, reordered, saved


@pytest.fixture(scope="module")
def session(phantom):
    return Session(phantom.scan)


def painted(grid, *strokes):
    seeds = np.zeros(grid.shape, np.uint8)
    for value, point, radius_mm in strokes:
        seeds[ball(grid, point, radius_mm)] = value
    return lib.Volume(seeds, grid)


def result_after(session, *strokes, earlier=()):
    grid = session.scan.grid
    return session.result(read_seeds(painted(grid, *strokes), grid)[0], earlier=earlier)


def labels_after(session, *strokes):
    return result_after(session, *strokes).mask.voxels


def spoiled(phantom, centre, radius_mm, liver, hu=(-1000, 1000)):
    """A session whose method was sure of a wrong ball."""
    session = Session(phantom.scan)
    prediction = session.editor.prediction
    image = prediction.image.volume
    wrong = ball(image.grid, centre, radius_mm) & (image.voxels > hu[0]) & (image.voxels < hu[1])
    probability = np.where(wrong, np.float32(liver), prediction.probabilities[LIVER])
    logit = np.where(wrong, np.float32(16 * liver - 8), prediction.logits[LIVER])
    changes = {"probabilities": {LIVER: probability}, "logits": {**prediction.logits, LIVER: logit}}
    session.editor = Editor(session.scan, dataclasses.replace(prediction, **changes))
    return session


def wrong_ml(labels, result):
    return result.mask.grid.volume_ml((labels > 0) != (result.mask.voxels > 0))


def test_a_dab_takes_in_a_missed_lobe(phantom, result):
    session = spoiled(phantom, (35, -70, 30), 40, liver=0)
    before = wrong_ml(session.result().mask.voxels, result)
    assert before > 40 and wrong_ml(labels_after(session, (1, (32, -68, 30), 4)), result) < 0.3 * before


@pytest.mark.parametrize("value", [2, 255])
def test_a_dab_or_the_eraser_removes_a_leak(phantom, result, value):
    session = spoiled(phantom, (-66, 48, -58), 28, liver=1, hu=(120, 300))
    before = wrong_ml(session.result().mask.voxels, result)
    after = wrong_ml(labels_after(session, (value, (-66, 48, -52), 4 if value == 2 else 33)), result)
    assert before > 20 and after < 0.35 * before


def test_a_painted_seed_is_never_overruled(session, phantom):
    strokes = [
        (1, (0, 0, -110), 3),
        (2, (-100, 0, 0), 8),
        (1, (-100, 0, 0), 2),
        (3, (-60, 30, 20), 2),
        (9, (-100, -30, 30), 2),
    ]
    seeds, edited = painted(phantom.scan.grid, *strokes).voxels, result_after(session, *strokes)
    for value, label in ((1, 1), (2, 0), (3, 2)):
        assert set(edited.mask.voxels[seeds == value]) == {label}
    (other,) = edited.segmentation.others.values()
    assert other.values_at(np.argwhere(seeds == 9)).all()


def test_a_part_that_lay_apart_survives_a_stroke_beside_it(phantom):
    place = (25, 50, 20)
    session = spoiled(phantom, place, 12, liver=1)
    assert labels_after(session, (2, np.add(place, (0, 0, 21)), 3))[ball(phantom.scan.grid, place, 5)].all()


def test_earlier_edits_leave_no_trace(session, phantom):
    strokes = [(2, (-125, 0, 0), 3), (1, (-112, 0, 8), 3)]
    labels_after(session, strokes[1], (4, SPLEEN, 4))
    assert np.array_equal(labels_after(session, *strokes), labels_after(Session(phantom.scan), *strokes))


def test_a_stroke_that_agrees_changes_nothing_alone_and_holds_back_another(session, result):
    agreeing, removing = (1, (-112, 0, 8), 3), (2, (-125, 0, 0), 3)
    assert wrong_ml(labels_after(session, agreeing), result) < 0.2
    assert wrong_ml(labels_after(session, agreeing, removing), result) < 0.9 * wrong_ml(
        labels_after(session, removing), result
    )


def test_one_stroke_segments_a_lesion_and_it_counts_as_accepted(session, phantom, result):
    edited = result_after(session, *((3, np.add(LESION, (x, 0, 0)), 2.5) for x in range(-12, 13, 2)))
    assert dice(edited.mask.voxels == 2, phantom.labels.voxels == 2) > 0.85 and edited.liver_ml == pytest.approx(
        result.liver_ml, abs=1
    )
    assert [(item.candidate, round(item.diameter_mm / 32)) for item in edited.lesions] == [(False, 1)]


@pytest.mark.parametrize("direction", [(0, 0, 0), (0, 1, 0), (0, 0, 1)], ids=["dab", "sagittal", "coronal"])
def test_a_dab_or_a_line_in_any_view_segments_a_lesion(session, phantom, direction):
    strokes = [(3, np.add(LESION, np.multiply(direction, mm)), 2.5) for mm in range(-12, 13, 2)]
    assert dice(labels_after(session, *strokes) == 2, phantom.labels.voxels == 2) > 0.85


def test_a_line_in_an_organ_segments_it(session, phantom):
    (found,) = result_after(
        session, *((4, np.add(SPLEEN, (12, y, 0)), 3) for y in range(-15, 16, 3))
    ).segmentation.others.values()
    spleen = next(mask for structure, mask in phantom.structures.items() if structure.key == "spleen")
    assert dice(found.on(found.grid.box).voxels, spleen.on(found.grid.box).voxels) > 0.85


@pytest.mark.parametrize("value", [1, 2])
def test_one_stroke_removes_a_candidate(phantom, value):
    session, lesion = Session(phantom.scan, Options(lesions=True)), ball(phantom.scan.grid, LESION, 20)
    assert (session.result().mask.voxels[lesion] == 2).any() and not (
        labels_after(session, (value, LESION, 2.5))[lesion] == 2
    ).any()


def test_seeds_in_a_file_on_other_axes_give_the_same(session, phantom, segmenting, tmp_path):
    stroke = (2, (-125, 0, 0), 4)
    seeds = saved(reordered(painted(phantom.scan.grid, stroke), *AXIS_ORDERS[29]), tmp_path / "seeds.nrrd")
    outcome = segmenting(saved(phantom.scan, tmp_path / "a.nii"), "--seeds", seeds)
    assert outcome.printed["seeds_edited"] and dice(outcome.voxels, labels_after(session, stroke)) > 0.9999


def test_seeds_of_another_scan_are_refused(phantom):
    elsewhere = lib.Volume(np.ones((3, 3, 3), np.uint8), lib.Grid.upright((3, 3, 3), (1, 1, 1), (0, 0, 900)))
    for seeds, cause in ((elsewhere, "outside the scan"), (phantom.scan, "a scan")):
        with pytest.raises(lib.InputError, match=cause):
            lib.segment(phantom.scan, seeds=seeds)


def test_the_phantoms_lesion_is_a_candidate_and_its_vessels_are_not(result):
    (lesion,) = result.lesions
    assert (
        lesion.candidate
        and lesion.point == pytest.approx(LESION, abs=3)
        and lesion.volume_ml == pytest.approx(17.2, rel=0.15)
    )


def test_what_a_stroke_cuts_loose_goes_with_it(session, phantom):
    grid, tip = phantom.scan.grid, np.argwhere(phantom.labels.voxels).max(axis=0)[2]
    seeds = np.zeros(grid.shape, np.uint8)
    seeds[:, :, tip - 28 : tip - 25] = 2 * (phantom.labels.voxels[:, :, tip - 28 : tip - 25] > 0)
    beyond = np.s_[:, :, tip - 10 :]
    assert session.result().mask.voxels[beyond].sum() > 300
    assert not session.result(read_seeds(seeds, grid)[0]).mask.voxels[beyond].any()


def test_another_structure_takes_nothing_from_the_liver(session, result):
    edited = result_after(session, (4, (-110, 20, 0), 3))
    assert edited.liver_ml == result.liver_ml and next(iter(edited.structures_ml.values())) > 0


def test_a_lesion_keeps_its_number_and_state_through_edits(phantom):
    session = Session(phantom.scan, Options(lesions=True))
    accepted = session.result().with_lesions_accepted().lesions
    larger = [(3, (-110, y, -35), 5) for y in range(-50, -9, 4)]
    first, second = sorted(result_after(session, *larger, earlier=accepted).lesions, key=lambda item: item.number)
    assert (first.number, second.number) == (1, 2) and first.point == pytest.approx(LESION, abs=6)
    assert not first.candidate
    (left,) = result_after(session, *larger, (1, LESION, 2.5), earlier=(first, second)).lesions
    assert left.number == 2
