"""What Slicer can ask of its child process. Each request names the type of its reply."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from ..analysis.clinical import Patient
from ..analysis.metrics import Metrics, comparison
from ..batches.run import batch
from ..batches.task import Row
from ..case.export import write
from ..case.planning import write_report
from ..case.results import result_of
from ..case.saved import read_result
from ..case.scans import read
from ..case.session import Session
from ..core.border import Points
from ..core.errors import InputError
from ..core.grid import Grid
from ..core.options import Options
from ..core.patch import Patch
from ..core.plan import Plan
from ..core.progress import Progress, subtask
from ..core.result import Lesion, Result
from ..core.segmentation import Segmentation
from ..core.structures import LIVER, Structure
from ..core.threads import in_parallel
from ..core.volume import Volume
from ..editing.edits import Edits
from ..imaging.hounsfield import calibrated
from ..imaging.mesh import DISPLAY_MM, Mesh, surface_of
from ..imaging.points import PointSearch
from ..imaging.resample import mask_on, nearest, on_even_slices
from ..io.models import load_model
from ..io.segments import Reading
from ..landmarks.overview import Overview
from ..structures.veins import TREES

Reply = TypeVar("Reply")
#: Two copies of one scan differ by no more than this in most of their tissue.
_SAME_SCAN_HU = 5


class State:
    """The child keeps one scan and its session, so that an edit repeats nothing."""

    def __init__(self, scan: Volume | None = None) -> None:
        self._scan = scan
        self._session: Session | None = None
        self._made_from: object = None
        self._surfaces: dict[Structure, tuple[Patch, Mesh]] = {}

    @property
    def scan(self) -> Volume:
        if self._scan is None:
            raise InputError("The scan did not arrive. Run it again.")
        return self._scan

    def session(self, source: Source, progress: Progress) -> Session:
        made_from = source.options.liver_alone, source.start and source.start.segmentation.fingerprint()
        if self._session is None or self._made_from != made_from:
            self._session = None  # frees its memory first
            self._session, self._made_from = Session(self.scan, source.options, progress, source.start), made_from
        self._session.groups = source.options.structures
        return self._session

    def overview(self) -> Overview:
        if self._session is not None and self._session.editor is not None:
            return self._session.overview
        return Overview(calibrated(self.scan))

    def surfaces(self, masks: Segmentation) -> dict[Structure, Mesh]:
        """An edit changes few structures, so the others keep their surfaces."""
        known = {structure: mask for structure, (mask, _) in self._surfaces.items()}
        changed = [structure for structure, mask in masks.items() if not mask.equals(known.get(structure))]
        meshes = in_parallel(lambda structure: surface_of(masks[structure], DISPLAY_MM, structure in TREES), changed)
        self._surfaces.update({structure: (masks[structure], mesh) for structure, mesh in zip(changed, meshes)})
        return {structure: self._surfaces[structure][1] for structure in masks}


@dataclass
class Source:
    """What edits are laid over: the method's result, or else the mask of a corrected batch row."""

    options: Options
    start: Result | None


class Request(Generic[Reply]):
    def run(self, state: State, progress: Progress) -> Reply:
        raise NotImplementedError


@dataclass
class WarmUp(Request[None]):
    """Load what the first real request would wait for."""

    def run(self, state: State, progress: Progress) -> None:
        from ..methods.fused import recipe  # noqa: F401

        for kind in ("fused", "organs", "veins", "strokes"):
            load_model(None, kind)
        PointSearch(np.zeros((1, 3)))
        surface_of(Patch.of(Volume(np.ones((2, 2, 2), bool), Grid.upright((2, 2, 2), (1, 1, 1)))))


@dataclass
class Prepare(Request[None]):
    """Find the liver ahead of the click. The session keeps it for `Segment`."""

    source: Source

    def run(self, state: State, progress: Progress) -> None:
        state.session(self.source, progress)


@dataclass
class Segmented:
    result: Result
    surfaces: dict[Structure, Mesh]
    automatic_seeds: Patch | None  # if they were asked for, and the scan can be painted on


@dataclass
class Segment(Request[Segmented]):
    source: Source
    edits: Edits
    earlier_lesions: tuple[Lesion, ...]
    wants_seeds: bool
    pins: dict[str, Points] = dataclasses.field(default_factory=dict)
    rejected: tuple[Lesion, ...] = ()

    def run(self, state: State, progress: Progress) -> Segmented:
        session = state.session(self.source, subtask(progress, 0, 0.6))
        result = session.result(
            self.edits, subtask(progress, 0.6, 0.95), self.earlier_lesions, self.pins, self.rejected
        )
        surfaces = state.surfaces(result.segmentation)
        return Segmented(result, surfaces, session.automatic_seeds() if self.wants_seeds and session.editor else None)


@dataclass
class Check(Request[Result]):
    """The result of masks that were edited by hand."""

    reading: Reading

    def run(self, state: State, progress: Progress) -> Result:
        progress("Checking the edited result", 0.1)
        return result_of(state.overview(), self.reading)


@dataclass
class Explanation:
    probability_image: Volume
    dome: np.ndarray | None
    rib_cage: Mesh


@dataclass
class Explain(Request[Explanation]):
    source: Source

    def run(self, state: State, progress: Progress) -> Explanation:
        session = state.session(self.source, progress)
        if session.editor is None:
            raise InputError(str(session.failure))
        prediction, landmarks = session.editor.prediction, session.overview.landmarks
        image = prediction.image.like(prediction.probability_image).volume
        cage = Volume((landmarks.cage_depth_mm > 0) & landmarks.body, landmarks.grid)
        if image.voxels.size:
            cage.voxels[: cage.grid.box_around(image.grid.corners())[0].start] = False
        return Explanation(image, landmarks.dome_point, surface_of(Patch.of(cage), cage.grid.spacing_mm[0]))


@dataclass
class Compared:
    metrics: Metrics
    surface: Mesh
    distances_mm: np.ndarray  # at the surface's points
    histogram: tuple[np.ndarray, np.ndarray]


@dataclass
class Compare(Request[Compared]):
    liver: Patch
    reference: Patch | Source  # a source stands for its result before any edit

    def run(self, state: State, progress: Progress) -> Compared:
        reference = self.reference
        if isinstance(reference, Source):
            unedited = (
                state.session(Source(reference.options.liver_alone, reference.start), progress).result().segmentation
            )
            reference = unedited.get(LIVER, Patch.zeros(self.liver.grid))
        progress("Comparing", 0.9)
        compared, surface = comparison(self.liver, reference), surface_of(self.liver)
        assert compared.distances is not None  # an empty liver is no result
        distances = compared.distances
        return Compared(compared.metrics, surface, distances.at(surface.points), distances.histogram())


@dataclass
class Export(Request[None]):
    result: Result
    path: Path
    format: str | None
    overwrite: bool
    dicom_source: Path | None
    own_grid: Grid  # where the scan lies without any transform of the user's, and so where its series does
    plan: Plan | None = None

    def run(self, state: State, progress: Progress) -> None:
        progress("Exporting", 0.1)
        result = self.result
        if self.dicom_source is not None:
            result = self._on_series(state.scan, read(self.dicom_source, None, progress))
        write(result, self.path, format=self.format, overwrite=self.overwrite, plan=self.plan)

    def _on_series(self, scan: Volume, source: Volume) -> Result:
        middle = len(scan.voxels) // 2
        loaded = Volume(scan.voxels, self.own_grid).crop((slice(middle, middle + 1), *scan.grid.box[1:]))
        difference = np.abs(nearest(source, loaded.grid).voxels.astype(float) - loaded.voxels)
        if np.median(difference[loaded.voxels > -200]) > _SAME_SCAN_HU:
            raise InputError("That DICOM series is not the loaded volume, or lies elsewhere. Choose its own series.")
        grid = source.grid
        masks = self.result.segmentation.moved(lambda mask: mask_on(Patch(mask.voxels, self.own_grid, mask.box), grid))
        sources = self.result.sources + source.sources
        return dataclasses.replace(self.result, segmentation=masks, series=source.series, sources=sources)


@dataclass
class Report(Request[None]):
    result: Result
    path: Path
    overwrite: bool
    case: str
    patient: Patient
    plan: Plan
    study_date: str
    reference: Patch | None

    def run(self, state: State, progress: Progress) -> None:
        progress("Writing the report", 0.1)
        options = {name: getattr(self, name) for name in ("overwrite", "case", "patient", "plan", "study_date")}
        reference = self.reference and self.reference.on(self.reference.grid.box).volume
        write_report(state.scan, self.result, self.path, reference=reference, **options)


@dataclass
class RunBatch(Request[list[Row]]):
    source: Path
    output: Path
    options: Options

    def run(self, state: State, progress: Progress) -> list[Row]:
        return list(batch(self.source, self.output, progress=progress, **vars(self.options)))


@dataclass
class OpenedRow:
    scan: Volume
    result: Result | None
    surfaces: dict[Structure, Mesh]


@dataclass
class OpenRow(Request[OpenedRow]):
    """A batch row's scan and mask, read as the batch read them, on the even slices that a Slicer volume needs."""

    row: Row

    def run(self, state: State, progress: Progress) -> OpenedRow:
        scan = read(self.row["path"], self.row["chosen_series"], progress, files=self.row["files"])
        grid = dataclasses.replace(scan.grid.evenly_spaced(), header=None)
        if not self.row.get("mask"):
            return OpenedRow(nearest(scan, grid), None, {})
        result = read_result(scan, self.row["mask"])
        masks = result.segmentation.moved(lambda mask: mask_on(on_even_slices(mask), grid))
        is_corrected = result.hand_edited or (self.row["corrected"] and not result.is_corrected)
        result = dataclasses.replace(result, segmentation=masks, series=None, sources=(), hand_edited=is_corrected)
        return OpenedRow(nearest(scan, grid), result, state.surfaces(masks))
