"""The places to check, and the rules between lesions and veins."""

import numpy as np
import pytest

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.checks.outline import outline_doubts
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.networks.description import StageLimits
from LiverRandomWalkLib.structures.lesions import without_veins
from Testing.helpers import ball

GRID = Grid.upright((110, 110, 150), (1.5, 1.5, 1.5), (-112, -82, -82))
LIVER = ball(GRID, (0, 0, 0), 70)
LEAK, GAPS = (75, 0, 0), [(0, 0, 66), (0, 0, -66), (0, 66, 0), (-66, 0, 0)]


def doubts(first, final, limits=StageLimits(1, 1)):
    logits = [np.where(mask, 6.0, -6.0) for mask in (first, final)]
    return list(outline_doubts(logits, Patch.of(Volume(final.astype("f4"), GRID)), limits))


def test_a_rim_is_no_place_to_check():
    assert not doubts(ball(GRID, (0, 0, 0), 68), LIVER)


def test_a_large_part_that_one_stage_doubts_is_named_with_its_size_and_side():
    (finding,) = doubts(LIVER, LIVER | ball(GRID, LEAK, 25))
    assert "at the left may belong to another organ" in finding.text and finding.point[0] > 70
    assert int(finding.text.split()[4]) == pytest.approx(GRID.volume_ml(ball(GRID, LEAK, 25) & ~LIVER), rel=0.1)


def test_the_places_come_largest_first_and_a_small_leak_is_among_them():
    gaps = np.any([ball(GRID, at, 22 + 2 * number) for number, at in enumerate(GAPS)], axis=0)
    findings = doubts(LIVER, (LIVER & ~gaps) | ball(GRID, LEAK, 14))
    sizes = [int(finding.text.split()[4]) for finding in findings]
    assert len(sizes) == 4 and sizes == sorted(sizes, reverse=True) and findings[0].point[0] < -40
    assert ["another organ" in finding.text for finding in findings] == [False, False, False, True]


def test_small_places_are_listed_only_if_the_whole_outline_is_in_doubt():
    final = LIVER | ball(GRID, LEAK, 14)
    assert not doubts(LIVER, final) and len(doubts(LIVER, final, StageLimits(1, 0.001))) == 2


def test_a_bright_candidate_on_a_vein_goes_and_others_stay():
    knot, bright, dark = (ball(GRID, (x, 0, 0), 6) for x in (-30, 0, 30))
    lesions = Patch.of(Volume((knot | bright | dark).astype("f4"), GRID))
    kept = without_veins(lesions, np.where(dark, 50, 150), 100, lambda: knot | dark)
    assert np.array_equal(kept.voxels > 0.5, bright | dark)


def test_a_part_that_was_taken_in_is_in_doubt_at_a_size_where_one_left_out_is_not():
    part = ball(GRID, LEAK, 18) & ~LIVER
    assert 14 < GRID.volume_ml(part) < 22
    assert len(doubts(LIVER, LIVER | part)) == 1 and not doubts(LIVER | part, LIVER)
