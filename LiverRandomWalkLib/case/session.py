"""One scan, from reading to a result, and on through edits."""

from __future__ import annotations

import dataclasses
import importlib
import logging
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ..analysis.lesions import measure_lesions
from ..core.errors import ConvergenceError, InputError, NoLiverError, about
from ..core.formats import PathLike
from ..core.options import METHODS, Options
from ..core.patch import Patch
from ..core.prediction import Prediction
from ..core.progress import Progress, silent, subtask
from ..core.result import Finding, Lesion, Record, Result
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER
from ..core.volume import Volume
from ..editing.editor import Editor
from ..editing.edits import Edits, strokes_of
from ..editing.masks import changed_like, masks_of
from ..imaging.hounsfield import calibrated
from ..imaging.resample import nearest
from ..io.masks import Scan
from ..io.models import load_model
from ..io.paths import resolved
from ..io.seeds import read_seeds
from ..landmarks.overview import Overview
from ..methods.masks import mask_prediction
from .results import measured
from .scans import as_volume

_log = logging.getLogger(__name__)


def segment(
    scan: Scan,
    *,
    method: str = Options.method,
    seeds: Scan | np.ndarray | None = None,
    lesions: bool = False,
    progress: Progress | None = None,
    model: PathLike | None = None,
    alpha: float | None = None,
    beta: float | None = None,
) -> Result:
    """Segment the liver in a CT, given as a `Volume`, a path or a SimpleITK image.

    Input that cannot be read raises `InputError`. A scan with no liver, or whose values are not
    Hounsfield units, gives a `failed` result. `seeds` holds edits, to lay over the automatic seeds.
    """
    progress, options = progress or silent, Options(method, lesions, model, alpha, beta)
    volume = as_volume(scan, subtask(progress, 0, 0.15))
    with about("Seeds"):
        edits, seed_files = ({}, ()) if seeds is None else read_seeds(seeds, volume.grid)
    model_files = () if model is None else (resolved(model),)
    volume = dataclasses.replace(volume, sources=(*volume.sources, *seed_files, *model_files))
    return Session(volume, options, subtask(progress, 0.15, 0.85)).result(edits, subtask(progress, 0.85, 1))


class Session:
    """A scan and its prediction, from which each set of edits gives a result.

    With `start`, edits are laid over that result instead of over what the method would find.
    """

    def __init__(
        self, scan: Volume, options: Options = Options(), progress: Progress = silent, start: Result | None = None
    ) -> None:
        _log.info("%s on %s voxels of %s mm", options.method, scan.grid.shape, scan.grid.spacing_text)
        self.scan, self.options, self.start = scan, options, start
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

    def result(self, edits: Edits | None = None, progress: Progress = silent, earlier: Sequence[Lesion] = ()) -> Result:
        """Lesions that were among the `earlier` ones keep their numbers and states."""
        if self.editor is None or (self.failure and not edits):
            return self._failed(self.failure)
        edits, grid = edits or {}, self.scan.grid
        try:
            probabilities = self.editor.automatic
            if edits:
                probabilities = self.editor.apply(strokes_of(edits, grid, self.editor.grid), progress)
            progress("Measuring", 0.9)
            masks = masks_of(probabilities, edits, grid)
            if self.start is not None:
                masks = changed_like(self.start.segmentation, self._automatic_masks, masks, edits)
            if not masks[LIVER].voxels.size:
                raise NoLiverError(self.failure or "The seeds leave no liver. Paint some liver, or reset the seeds.")
            record = self._record(bool(edits), earlier if LESIONS in probabilities else None)
            with_net = not self.failure and (self.start is not None or METHODS[self.options.method].uses_net)
            result = measured(self.overview, masks, record, True, edits.get(LESIONS), with_net)
        except (InputError, NoLiverError, ConvergenceError) as error:
            return self._failed(str(error))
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
    def _automatic_masks(self) -> Segmentation:
        assert self.editor is not None
        return masks_of(self.editor.automatic, {}, self.scan.grid)

    @cached_property
    def _automatic_lesions(self) -> tuple[Lesion, ...]:
        assert self.editor is not None
        mask = self._automatic_masks.get(LESIONS) if LESIONS in self.editor.automatic else None
        return () if mask is None else measure_lesions(mask, (), new_are_candidates=True)

    def _record(self, is_edited: bool, earlier: Sequence[Lesion] | None) -> Record:
        """Where the result comes from, and the lesions that its own are numbered after."""
        assert self.editor is not None
        prediction, lesions = self.editor.prediction, None
        doubts = tuple(dataclasses.replace(finding, lasting=True) for finding in prediction.findings)
        record = self.start or Record(self.options.method, doubts, model_version=prediction.model_version)
        if self.failure:
            record = record.with_finding(f"This result comes from painted seeds alone. {self.failure}")
        if earlier is not None:
            unedited = record.lesions or (self._automatic_lesions if is_edited else ())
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
