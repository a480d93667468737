"""Fates and margins against brute force, on oblique grids of uneven voxels."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from LiverRandomWalkLib import Grid, InputError, Plan, Plane, Result
from LiverRandomWalkLib.analysis.lesions import lesion_masks, measure_lesions
from LiverRandomWalkLib.analysis.planner import Planner
from LiverRandomWalkLib.analysis.resection import resection_of
from LiverRandomWalkLib.core.patch import Patch
from LiverRandomWalkLib.core.segmentation import Segmentation
from LiverRandomWalkLib.core.structures import LESIONS, LIVER, SEGMENTS

KINDS = ("plane", "two planes", "bent", "segments", "wedge", "combined")


class Case:
    """An egg of eight octants with four lesions, at random."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        spacing = np.array([random.uniform(2.5, 5), *random.uniform(1.4, 2.4, 2)])
        shape, affine = np.ceil(130 / spacing).astype(int), np.eye(4)
        affine[:3, :3] = Rotation.random(random_state=seed).as_matrix() * spacing
        affine[:3, 3] = -affine[:3, :3] @ (shape / 2)
        self.grid, self.voxel_mm = Grid(tuple(shape), affine), spacing.max()
        self.points = self.grid.all_points().reshape(*shape, 3)
        self.liver = np.linalg.norm(self.points / (60, 50, 45), axis=-1) < 1
        self.numbers = self.liver * (1 + (self.points > 0) @ (1, 2, 4))
        centres = np.array([(-28, -12, 0), (26, 14, 4), (4, -20, 20), (-2, 20, -20)]) + random.uniform(-4, 4, (4, 3))
        balls = [np.linalg.norm(self.points - centre, axis=-1) < random.uniform(4, 9) for centre in centres]
        masks = {LIVER: self.liver, LESIONS: np.any(balls, axis=0)}
        masks.update({segment: self.numbers == number for number, segment in enumerate(SEGMENTS, 1)})
        masks = Segmentation.of(self.grid, {key: Patch(mask, self.grid, self.grid.box) for key, mask in masks.items()})
        lesions = measure_lesions(masks, (), new_are_candidates=False)
        self.result = Result("supplied", liver_ml=masks[LIVER].volume_ml, lesions=lesions, segmentation=masks)
        self.lesions = {number: self.whole(mask) for number, mask in lesion_masks(self.result).items()}

    def whole(self, mask):
        return mask.on(self.grid.box).voxels

    def plane(self, is_bent=False):
        normal = Rotation.random(random_state=self.random).as_matrix()
        point = self.random.uniform(-12, 12, 3) - 8 * normal[0]
        return Plane(point, normal[0], [point + 20 * normal[1] + 12 * normal[0]] if is_bent else [])

    def plan(self, kind):
        segments = self.random.permutation(8)[:3] + 1
        wedges = {int(number) + 1: int(self.random.integers(3, 15)) for number in self.random.permutation(4)[:2]}
        return {
            "plane": Plan(planes=[self.plane()], keep="behind"),
            "two planes": Plan(planes=[self.plane(), self.plane()], keep="behind"),
            "bent": Plan(planes=[self.plane(is_bent=True)], keep="behind"),
            "segments": Plan(segments),
            "wedge": Plan(wedges=wedges),
            "combined": Plan(segments[:2], wedges, [self.plane(), self.plane(is_bent=True)], "behind"),
        }[kind]

    def goes(self, plan, slack_mm=0.0):
        """What the segments and planes take, with each plane moved back by `slack_mm`."""
        points = self.points.reshape(-1, 3)
        fronts = [plane.border().depth_mm(points).reshape(self.liver.shape) > -slack_mm for plane in plan.planes]
        return self.liver & (np.isin(self.numbers, plan.remove) | (np.all(fronts, axis=0) if fronts else False))

    def distance_mm(self, one, other):
        return cdist(self.points[one], self.points[other]).min()


@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_cut_has_the_fates_and_margins_of_brute_force(seed):
    case = Case(seed)
    planner, seen = Planner(case.result), set()
    for plan in map(case.plan, KINDS):
        outcome = planner.outcome(plan)
        removed = case.whole(outcome.removed)
        assert not (case.goes(plan, -0.5) & ~removed).any()
        assert plan.wedges or not (removed & ~case.goes(plan, 0.5)).any()
        for fate in outcome.fates:
            goes = removed[case.lesions[fate.number]]
            assert fate.fate == ("removed" if goes.all() else "cut" if goes.any() else "stays")
            seen.add(fate.fate)
            if goes.all():
                between_centres = case.distance_mm(case.lesions[fate.number], case.liver & ~removed)
                assert between_centres - case.voxel_mm - 1e-6 <= fate.margin_mm <= between_centres
        for number, margin_mm in plan.wedges:
            (fate,) = (fate for fate in outcome.fates if fate.number == number)
            assert fate.fate == "removed" and fate.margin_mm > margin_mm - case.voxel_mm / 2
            assert plan.planes or fate.margin_mm < margin_mm + case.voxel_mm
    assert {"removed", "stays"} <= seen


@pytest.mark.parametrize("seed", range(10, 18))
def test_the_remnant_and_the_resected_part_add_up_to_the_liver(seed):
    case = Case(seed)
    planner = Planner(case.result)
    for plan in map(case.plan, KINDS):
        outcome, figures = planner.outcome(plan), resection_of(planner, plan)
        assert np.array_equal(case.whole(outcome.removed).astype(int) + case.whole(outcome.remnant), case.liver)
        assert figures.remnant_ml + figures.resected_ml == pytest.approx(case.liver.sum() * case.grid.voxel_ml)
        assert figures.resected_ml == pytest.approx(outcome.removed.volume_ml, abs=0.01 * planner.total_ml)
        lesion_ml = sum(mask.sum() for mask in case.lesions.values()) * case.grid.voxel_ml
        assert figures.future_remnant_ml + figures.graft_ml == pytest.approx(planner.total_ml - lesion_ml)


def test_a_wedge_around_a_deep_lesion_reaches_the_surface():
    case = Case(0)
    for number in case.lesions:
        removed = case.whole(Planner(case.result).outcome(Plan(wedges={number: 2})).removed)
        assert np.linalg.norm(case.points[removed] / (60, 50, 45), axis=1).max() > 0.98


@pytest.mark.parametrize(
    "words", ["right-hepatectomy", "Right hepatectomy", "5,6,7,8", "V-VIII", "5 6 7 8", [8, 7, 6, 5], "vi+vii; 5, 8"]
)
def test_an_operation_may_be_typed_in_many_ways(words):
    assert Plan(words) == Plan([5, 6, 7, 8]) and str(Plan(words)) == "Right hepatectomy (V, VI, VII, VIII)"


@pytest.mark.parametrize(
    "fields", [{"remove": "right"}, {"remove": [9]}, {"wedges": "1:-5"}, {"wedges": {1: 500}}, {"liver": "fatty"}]
)
def test_an_unclear_plan_is_refused(fields):
    with pytest.raises(InputError):
        Plan(**fields)
