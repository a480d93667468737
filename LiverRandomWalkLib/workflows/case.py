"""One scan, from reading to a result, and on through edits."""

from __future__ import annotations

import dataclasses
import logging

import numpy as np

from ..core.errors import ConvergenceError, InputError, NoLiverError, about
from ..core.formats import PathLike
from ..core.grid import NOWHERE, Box
from ..core.labels import LABEL_OF_SEED, Label, Seed, is_liver
from ..core.options import Options
from ..core.progress import Progress, part, silent
from ..core.result import Finding, Result
from ..core.shares import Shares
from ..core.volume import Volume
from ..io.masks import Scan, read_seeds
from ..io.paths import resolved
from ..measurement import status
from ..measurement.lesions import measure_lesions
from ..methods.editing import Editor
from ..methods.registry import blank_draft, make_draft
from ..preprocess.hounsfield import calibrated
from ..preprocess.morphology import bounds, union
from ..preprocess.resample import nearest, resample
from ..seeds.edits import Edits
from .scans import as_volume

_SLAB_VOXELS = 4_000_000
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
    progress = progress or silent
    options = Options(method, lesions, model, alpha, beta)
    volume = as_volume(scan, progress=part(progress, 0, 0.15))
    edits, sources = None, volume.sources + (() if model is None else (resolved(model),))
    if seeds is not None:
        with about("Seeds"):
            painted = read_seeds(seeds, volume.grid)
            edits, sources = Edits.of(painted, volume.grid), sources + painted.sources
    volume = dataclasses.replace(volume, sources=sources)
    return Session(volume, options, part(progress, 0.15, 0.85)).result(edits, part(progress, 0.85, 1))


class Session:
    """A scan and its automatic draft, from which each set of edits gives a result."""

    def __init__(self, scan: Volume, options: Options = Options(), progress: Progress = silent) -> None:
        self.scan, self.options = scan, options
        self.failure: str | None = None
        self.editor: Editor | None = None
        _log.info("%s on %s voxels of %s mm", options.method, scan.grid.shape, scan.grid.spacing_text)
        try:
            self.scan = calibrated(scan)
        except InputError as error:
            self.failure = str(error)
            return
        try:
            draft = make_draft(self.scan, options, progress)
        except (NoLiverError, ConvergenceError) as error:
            self.failure, draft = str(error), blank_draft(self.scan)
        self.editor = Editor(self.scan, draft)

    def result(self, edits: Edits | None = None, progress: Progress = silent) -> Result:
        edits = edits if edits is not None and len(edits.values) else None
        if self.editor is None or (self.failure and edits is None):
            return self._failed(self.failure)
        draft, grid = self.editor.draft, self.scan.grid
        try:
            shares = (
                self.editor.apply(edits.strokes(grid, draft.lattice), progress) if edits else self.editor.automatic()
            )
            progress("Measuring", 0.9)
            result = self._measured(*self._labels(shares, edits), edits, Label.LESION in shares.of)
        except (InputError, NoLiverError, ConvergenceError) as error:
            return self._failed(str(error))
        _log.info("%.0f mL. %s", result.liver_ml, result.verdict)
        progress("Done", 1.0)
        return result

    def automatic_seeds(self) -> tuple[np.ndarray, Box]:
        """The automatic seeds, on a box of the scan's grid."""
        if self.editor is None or self.failure:
            return np.zeros((0, 0, 0), np.uint8), NOWHERE
        draft = self.editor.draft
        box = self.scan.grid.box_around(draft.grid.corners())
        return nearest(Volume(draft.seeds, draft.grid), self.scan.grid.crop(box)).voxels, box

    def _failed(self, reason: str | None) -> Result:
        findings = tuple(Finding(text) for text in (reason, *self.scan.doubts) if text)
        return Result(self.options.method, findings, self.scan.notes)

    def _labels(self, shares: Shares, edits: Edits | None) -> tuple[np.ndarray, Box]:
        """Labels on the scan's grid, and their box. The surface is where the interpolated probability is one half."""
        assert self.editor is not None
        grid, working = self.scan.grid, self.editor.draft.lattice.crop(shares.box)
        labels = np.zeros(grid.shape, np.uint8)
        boxes = [NOWHERE]
        for label in sorted(shares.of):
            share = Volume(shares.of[label], working).crop(bounds(shares.of[label] > 0.5, 2))
            box = grid.box_around(share.grid.corners(1))
            if not share.voxels.size or not labels[box].size:
                continue
            boxes.append(box)
            step = max(1, _SLAB_VOXELS // labels[box][0].size)
            for start in range(box[0].start, box[0].stop, step):
                slab = (slice(start, min(start + step, box[0].stop)), *box[1:])
                inside = resample(share, grid.crop(slab)).voxels > 0.5
                if label == Label.LIVER:
                    labels[slab] = inside
                else:
                    labels[slab][inside & (labels[slab] == (label == Label.LESION))] = label
        if edits is not None:
            painted = edits.values != Seed.ERASED
            labels[tuple(edits.indices[painted].T)] = LABEL_OF_SEED[edits.values[painted]]
            boxes.append(edits.box)
        return labels, union(boxes)

    def _measured(self, labels: np.ndarray, box: Box, edits: Edits | None, has_lesions: bool) -> Result:
        assert self.editor is not None
        scan, draft = self.scan, self.editor.draft
        grid = scan.grid.crop(box)
        liver = Volume(is_liver(labels[box]), grid)
        liver_ml = grid.volume_ml(liver.voxels)
        if not liver_ml:
            raise NoLiverError(self.failure or "The seeds leave no liver. Paint some liver, or reset the seeds.")
        cuts = status.cut_offs(liver, box, scan) + status.outside_the_view(liver, draft.landmarks)
        findings = [
            *map(Finding, scan.doubts),
            *([Finding(f"This result comes from painted seeds alone. {self.failure}")] if self.failure else []),
            *status.missing_slices(scan, box),
            *status.thick_slices(scan.grid),
            *cuts,
            *status.plausibility(liver_ml, bool(cuts), draft.landmarks),
            *status.dome_check(liver, draft.landmarks),
            *draft.findings,
        ]
        lesions = None
        if has_lesions:
            accepted = np.zeros(scan.grid.shape, bool)
            if edits is not None:
                accepted[tuple(edits.indices[edits.values == Seed.LESION].T)] = True
            lesions = measure_lesions(Volume(labels[box] == Label.LESION, grid), accepted[box])
        return Result(
            self.options.method,
            tuple(findings),
            scan.notes,
            Volume(labels, scan.grid, series=scan.series, sources=scan.sources),
            box,
            liver_ml,
            bool(cuts),
            lesions,
            draft.model_version,
            seeds_edited=edits is not None,
        )
