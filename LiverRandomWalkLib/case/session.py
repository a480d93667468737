"""One scan, from reading to a result, and on through edits."""

from __future__ import annotations

import dataclasses
import importlib
import logging
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from ..analysis.lesions import measure_lesions
from ..core.errors import ConvergenceError, InputError, NoLiverError, about
from ..core.formats import PathLike
from ..core.options import METHODS, Options, groups_of
from ..core.patch import Patch
from ..core.prediction import Prediction
from ..core.progress import Progress, silent, subtask
from ..core.result import Finding, Lesion, Record, Result
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER, SEGMENTS, SPLEEN, VENA_CAVA, Structure
from ..core.threads import meanwhile
from ..core.volume import Volume
from ..editing.editor import Editor
from ..editing.edits import Edits, strokes_of
from ..editing.masks import changed_like, masks_of, thresholded, thresholded_again
from ..imaging.hounsfield import calibrated
from ..imaging.resample import nearest
from ..io.masks import Scan
from ..io.models import load_model
from ..io.paths import resolved
from ..io.seeds import read_seeds
from ..landmarks.overview import Overview
from ..methods.masks import mask_prediction
from ..structures.veins import TREES
from .anatomy import Anatomy, Pins
from .results import measured
from .scans import as_volume

_log = logging.getLogger(__name__)
_NOT_WHOLE = (
    "The liver's shape is not that of a whole liver, as after a resection, so its segments may be meaningless. "
    "Check every border."
)


def segment(
    scan: Scan,
    *,
    method: str = Options.method,
    seeds: Scan | np.ndarray | None = None,
    lesions: bool = False,
    structures: str | Iterable[str] = (),
    progress: Progress | None = None,
    model: PathLike | None = None,
    alpha: float | None = None,
    beta: float | None = None,
) -> Result:
    """Segment the liver in a CT, given as a `Volume`, a path or a SimpleITK image.

    Input that cannot be read raises `InputError`. A scan with no liver, or whose values are not
    Hounsfield units, gives a `failed` result. `seeds` holds edits, to lay over the automatic seeds.
    `structures` is "all", or some of "lesions", "segments", "veins" and "spleen".
    """
    progress, options = progress or silent, Options(method, lesions, model, alpha, beta, groups_of(structures))
    volume = as_volume(scan, subtask(progress, 0, 0.15))
    with about("Seeds"):
        edits, seed_files = ({}, ()) if seeds is None else read_seeds(seeds, volume.grid)
    model_files = () if model is None else (resolved(model),)
    volume = dataclasses.replace(volume, sources=(*volume.sources, *seed_files, *model_files))
    return Session(volume, options, subtask(progress, 0.15, 0.7)).result(edits, subtask(progress, 0.7, 1))


class Session:
    """A scan and its prediction, from which each set of edits gives a result.

    With `start`, edits are laid over that result instead of over what the method would find.
    `groups` names the structures that are wanted beyond the liver. It may be changed between results.
    """

    def __init__(
        self, scan: Volume, options: Options = Options(), progress: Progress = silent, start: Result | None = None
    ) -> None:
        _log.info("%s on %s voxels of %s mm", options.method, scan.grid.shape, scan.grid.spacing_text)
        self.scan, self.options, self.start = scan, options, start
        self.groups = options.structures
        self._thresholded: dict[Patch, Patch] = {}  # the mask of each probability that no stroke has changed
        self._lesions: Patch | None = None  # their last mask
        self.failure: str | None = None
        self.editor: Editor | None = None  # None if the scan is no CT
        try:
            self.scan = calibrated(scan)
        except InputError as error:
            self.failure = str(error)
            return
        model = load_model(options.model, "fused") if METHODS[options.method].uses_net else None
        self.overview = Overview(self.scan, model)
        self.editor = Editor(self.scan, self._predict(progress))

    def result(
        self,
        edits: Edits | None = None,
        progress: Progress = silent,
        earlier: Sequence[Lesion] = (),
        pins: Pins | None = None,
        rejected: Sequence[Lesion] = (),
    ) -> Result:
        """Lesions that were among the `earlier` ones keep their numbers and states. The `rejected` ones go."""
        if self.editor is None or (self.failure and not edits):
            return self._failed(self.failure)
        edits = edits or {}
        try:
            anatomy = self.anatomy
            with meanwhile(lambda: anatomy.prepare_segments(pins or {}) if "segments" in self.groups else None):
                missing = self._find(progress)
                masks, unseen = self._masks(edits, subtask(progress, 0.4, 0.7))
            if self.start is not None:
                before = self._masks({}, silent)[0]
                start = {s: mask for s, mask in (before | self.start.segmentation).items() if s not in SEGMENTS}
                masks = changed_like(Segmentation(start), before, masks, edits)
            if not masks[LIVER].voxels.size:
                raise NoLiverError(self.failure or "The seeds leave no liver. Paint some liver, or reset the seeds.")
            self._reuse_lesions(masks)
            self._lesions = masks.get(LESIONS)
            looked_for_lesions = LESIONS in self.editor.automatic or LESIONS in edits
            record = self._record(bool(edits), earlier if looked_for_lesions else None)
            record = _with_rejected(record, rejected)
            omissions = (*record.omissions, *(text for organ, text in missing.items() if organ not in masks), *unseen)
            record = dataclasses.replace(record, omissions=tuple(dict.fromkeys(omissions)))
            if "segments" in self.groups or any(segment in anatomy.given for segment in SEGMENTS):
                progress("Dividing into segments", 0.75)
                masks, record = self._divided(masks, record, pins or {})
            progress("Measuring", 0.9)
            result = measured(self.overview, masks, record, True, edits.get(LESIONS), with_net=not self.failure)
        except (InputError, NoLiverError, ConvergenceError) as error:
            return self._failed(str(error))
        if self.start is not None and self.start.approval and _is_same(result, self.start):
            result = dataclasses.replace(result, approval=self.start.approval)
        _log.info("%.0f mL. %s", result.liver_ml, result.verdict)
        progress("Done", 1.0)
        return result

    def automatic_seeds(self) -> Patch:
        """The walker's seeds, on the scan's grid."""
        if self.editor is None or self.failure:
            return Patch.zeros(self.scan.grid, dtype=np.uint8)
        seeds = self.editor.prediction.image.like(self.editor.prediction.seeds).volume
        box = self.scan.grid.box_around(seeds.grid.corners())
        return Patch(nearest(seeds, self.scan.grid.crop(box)).voxels, self.scan.grid, box)

    @cached_property
    def anatomy(self) -> Anatomy:
        assert self.editor is not None
        liver = self.start.segmentation[LIVER] if self.start else self._automatic_mask(LIVER)
        return Anatomy(self.overview, self.editor.prediction, liver, self.start)

    @cached_property
    def _automatic_lesions(self) -> tuple[Lesion, ...]:
        found = {structure: self._automatic_mask(structure) for structure in (LIVER, LESIONS)}
        masks = masks_of(found, {}, self.scan.grid)
        self._reuse_lesions(masks)
        return measure_lesions(masks, (), new_are_candidates=True) if LESIONS in masks else ()

    def _reuse_lesions(self, masks: Segmentation) -> None:
        """If the lesions are as they last were, put in the same object, whose pieces are known."""
        if self._lesions is not None and self._lesions.equals(masks.get(LESIONS)):
            masks[LESIONS] = self._lesions

    def _find(self, progress: Progress) -> dict[Structure, str]:
        """Give the editor the probabilities of the wanted structures, and say which are not in the scan."""
        assert self.editor is not None
        automatic, groups = self.editor.automatic, () if self.failure else self.groups
        for structure in set(automatic) - set(self.editor.prediction.probabilities):
            del automatic[structure]
        if not groups:
            return {}
        progress("Finding the other structures", 0)
        found: dict[Structure, Patch | None] = {}
        if "veins" in groups:
            found[VENA_CAVA] = self.anatomy.organ(VENA_CAVA)
            self.anatomy.trees({}, True)  # they take the most memory, so they are found while little else is held
        if "lesions" in groups:
            found[LESIONS] = self.anatomy.lesions
        if "spleen" in groups:
            found[SPLEEN] = self.anatomy.organ(SPLEEN)
        automatic.update({s: patch for s, patch in found.items() if patch is not None and s not in automatic})
        return {s: f"No {s.name.lower()} was found." for s in found if s not in automatic and s != LESIONS}

    def _masks(self, edits: Edits, progress: Progress) -> tuple[Segmentation, tuple[str, ...]]:
        """All but the segments, and why any vein was not drawn."""
        assert self.editor is not None
        grid, probabilities = self.scan.grid, self.editor.automatic
        walked = {brush: indices for brush, indices in edits.items() if brush not in TREES}
        if walked:
            probabilities = self.editor.apply(strokes_of(walked, grid, self.editor.grid), progress)
        found = {structure: self._edited_mask(structure, own) for structure, own in probabilities.items()}
        if self.failure:
            return masks_of(found, edits, grid), ()
        progress("Following the veins" if "veins" in self.groups else "Drawing the surface", 0.8)
        trees, unseen = self.anatomy.trees(edits, "veins" in self.groups)
        return masks_of(found | trees, edits, grid), unseen

    def _edited_mask(self, structure: Structure, probability: Patch) -> Patch:
        assert self.editor is not None
        automatic = self.editor.automatic.get(structure)
        if automatic is None:
            return thresholded(probability, self.scan.grid)
        mask = self._automatic_mask(structure)
        return mask if probability is automatic else thresholded_again(probability, automatic, mask)

    def _automatic_mask(self, structure: Structure) -> Patch:
        assert self.editor is not None
        probability = self.editor.automatic[structure]
        if probability not in self._thresholded:
            self._thresholded[probability] = thresholded(probability, self.scan.grid)
        return self._thresholded[probability]

    def _divided(self, masks: Segmentation, record: Record, pins: Pins) -> tuple[Segmentation, Record]:
        segments, estimate = self.anatomy.segments(masks[LIVER], pins)
        is_checked = record.segments_checked and estimate.borders == (record.borders or estimate.borders)
        record = dataclasses.replace(record, borders=estimate.borders, segments_checked=is_checked)
        if not estimate.is_whole and _NOT_WHOLE not in record.reasons:
            record = record.with_finding(_NOT_WHOLE)
        return Segmentation.of(masks.grid, masks | segments), record

    def _record(self, is_edited: bool, earlier: Sequence[Lesion] | None) -> Record:
        """Where the result comes from, and the lesions that its own are numbered after."""
        assert self.editor is not None
        prediction, lesions = self.editor.prediction, None
        doubts = tuple(dataclasses.replace(finding, lasting=True) for finding in prediction.findings)
        record = self.start or Record(self.options.method, doubts, model_version=prediction.model_version)
        if self.failure:
            record = record.with_finding(f"This result comes from painted seeds alone. {self.failure}")
        if earlier is not None:
            unedited = record.lesions or (
                self._automatic_lesions if is_edited and LESIONS in self.editor.automatic else ()
            )
            lesions = tuple({lesion.number: lesion for lesion in (*unedited, *earlier)}.values())
        return dataclasses.replace(record, lesions=lesions, seeds_edited=record.seeds_edited or is_edited)

    def _predict(self, progress: Progress) -> Prediction:
        if self.start is not None:
            return mask_prediction(self.scan, self.start.segmentation)
        progress("Finding body, dome and ribs", 0)
        recipe = importlib.import_module(f"..methods.{self.options.method}.recipe", __package__)
        try:
            return recipe.predict(self.overview, self.options, progress)
        except (NoLiverError, ConvergenceError) as error:
            self.failure = str(error)
            return mask_prediction(self.scan, Segmentation.of(self.scan.grid, {}))

    def _failed(self, reason: str | None) -> Result:
        findings = tuple(Finding(text) for text in (reason, *self.scan.doubts) if text)
        return Result(self.options.method, findings, self.scan.notes)


def _with_rejected(record: Record, rejected: Sequence[Lesion]) -> Record:
    gone = {lesion.number: lesion for lesion in (*record.rejected, *rejected)}
    lesions = record.lesions and tuple(lesion for lesion in record.lesions if lesion.number not in gone)
    return dataclasses.replace(record, lesions=lesions, rejected=tuple(gone.values()))


def _is_same(first: Result, second: Result) -> bool:
    masks, others = first.segmentation, second.segmentation
    has_same_masks = set(masks) == set(others) and all(mask.equals(others[own]) for own, mask in masks.items())
    return has_same_masks and first.lesions == second.lesions
