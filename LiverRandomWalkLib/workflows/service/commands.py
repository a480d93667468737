"""What the service can do. It keeps one scan and its draft, so that an edit repeats nothing."""

from __future__ import annotations

import numpy as np

from ...core.errors import InputError
from ...core.grid import Grid
from ...core.labels import segments_of
from ...core.options import Options
from ...core.planes import Plane
from ...core.progress import Progress, part
from ...core.result import Result
from ...core.volume import Volume
from ...io.limits import check_grid
from ...io.masks import read_mask
from ...measurement.clinical import Patient
from ...measurement.metrics import comparison
from ...preprocess.hounsfield import calibrated
from ...preprocess.resample import nearest
from ...preprocess.surface import surface_of
from ...seeds.edits import Edits
from ..case import Session
from ..export import write
from ..planning import write_report
from ..saved import remeasured, result_of
from ..scans import read
from .messages import Message

_DISPLAY_MM = 2.0


class Commands:
    """Any request may bring a new `scan`. Each method takes the request and gives the reply."""

    def __init__(self) -> None:
        self.scan: Volume | None = None
        self.session: Session | None = None

    def receive(self, request: Message) -> None:
        """Take the scan before anything can be cancelled, or the next request would meet the last patient's."""
        if "scan" in request.arrays:
            self.scan = self.session = None
            scan = request.volume("scan")
            check_grid(scan.grid)
            self.scan = scan

    def ready(self, request: Message, progress: Progress) -> Message:
        """Load what the first real request would wait for."""
        from ...methods import fused  # noqa: F401

        surface_of(Volume(np.ones((2, 2, 2), bool), Grid.upright((2, 2, 2), (1, 1, 1))))
        return Message()

    def segment(self, request: Message, progress: Progress) -> Message:
        session = self._session(request, part(progress, 0, 0.85))
        result = session.result(Edits(request.arrays["indices"], request.arrays["values"]), part(progress, 0.85, 0.95))
        reply = Message({"summary": result.summary(), "editable": session.editor is not None})
        if request.values["wants_seeds"]:
            reply.put_part("seeds", *session.automatic_seeds())
        if result.mask is not None:
            labels = result.cropped()
            reply.put_part("labels", labels.voxels, result.box)
            for label, mask in segments_of(labels.voxels).items():
                reply.put_mesh(f"surface{label}", surface_of(Volume(mask, labels.grid), _DISPLAY_MM))
        return reply

    def explain(self, request: Message, progress: Progress) -> Message:
        """The probability image, the dome and the rib cage."""
        session = self._session(request, progress)
        if session.editor is None:
            raise InputError(str(session.failure))
        draft, marks = session.editor.draft, session.editor.draft.landmarks
        reply = Message({"dome": None if marks.dome_point is None else marks.dome_point.tolist()})
        reply.put_volume("probability", Volume(draft.probability, draft.grid))
        cage = (marks.cage_depth_mm > 0) & marks.body
        if draft.probability.size:
            cage[: marks.grid.box_around(draft.grid.corners())[0].start] = False
        reply.put_mesh("cage", surface_of(Volume(cage, marks.grid), 3.0))
        return reply

    def compare(self, request: Message, progress: Progress) -> Message:
        """Against `reference` or, without one, the result before any edit."""
        result = request.volume("result")
        reference = (
            request.volume("reference")
            if "reference" in request.arrays
            else read_mask(self._session(request, progress).result())
        )
        progress("Comparing", 0.9)
        found = comparison(result, reference)
        if found.distances is None:
            raise InputError("The result is empty, so it has no surface.")
        surface = surface_of(result)
        centres, percent = found.distances.histogram()
        reply = Message(
            {"metrics": vars(found.metrics)},
            {"mm": found.distances.at(surface.points), "centres": centres, "percent": percent},
        )
        reply.put_mesh("surface", surface)
        return reply

    def export(self, request: Message, progress: Progress) -> Message:
        """`source` is a DICOM file or folder for the export to refer to. Any parent transform is then undone."""
        progress("Exporting", 0.1)
        scan, values = self._scan(), request.values
        if values["source"]:
            source, own = read(values["source"], progress=progress), scan.grid
            middle = Volume(scan.voxels, Grid(scan.grid.shape, np.array(values["own_affine"])))
            middle = middle.crop((slice(len(scan.voxels) // 2, len(scan.voxels) // 2 + 1), slice(None), slice(None)))
            if (
                np.median(
                    np.abs(nearest(source, middle.grid).voxels.astype(float) - middle.voxels)[middle.voxels > -200]
                )
                > 5
            ):
                raise InputError(
                    "That DICOM series is not the loaded volume, or lies elsewhere. Choose the one that it came from."
                )
            scan = source
            request.values["labels_affine"] = (
                np.array(values["own_affine"]) @ np.linalg.inv(own.affine) @ values["labels_affine"]
            )
        write(
            self._result(calibrated(scan), request),
            values["path"],
            format=values["format"],
            overwrite=values["overwrite"],
        )
        return Message()

    def report(self, request: Message, progress: Progress) -> Message:
        progress("Writing the report", 0.1)
        scan, values = calibrated(self._scan()), request.values
        write_report(
            scan,
            self._result(scan, request),
            values["path"],
            case=values["case"],
            patient=Patient(**values["patient"]),
            planes=[Plane(*plane) for plane in values["planes"]],
            keep=values["keep"],
            reference=request.volume("reference") if "reference" in request.arrays else None,
            overwrite=values["overwrite"],
        )
        return Message()

    def open_row(self, request: Message, progress: Progress) -> Message:
        """A batch row's scan and mask, read as the batch read them."""
        scan = read(request.values["path"], request.values["series"], progress, files=request.values["files"])
        reply, grid = Message(), scan.grid.evenly_spaced()
        reply.put_volume("scan", nearest(scan, grid))
        if request.values["mask"]:
            result = result_of(calibrated(reply.volume("scan")), request.values["mask"])
            reply.values["summary"] = result.summary()
            reply.put_part("labels", result.cropped().voxels, result.box)
        return reply

    def batch(self, request: Message, progress: Progress) -> Message:
        from ..batch.run import batch

        return Message({"rows": batch(**request.values, progress=progress)})

    def _scan(self) -> Volume:
        if self.scan is None:
            raise InputError("The scan did not arrive. Run it again.")
        return self.scan

    def _session(self, request: Message, progress: Progress) -> Session:
        scan, options = self._scan(), Options(**request.values["options"])
        if self.session is None or self.session.options != options:
            self.session = None
            self.session = Session(scan, options, progress)
        return self.session

    @staticmethod
    def _result(scan: Volume, request: Message) -> Result:
        return remeasured(
            scan, request.volume("labels"), Result.from_summary(request.values["summary"]), request.values["unchanged"]
        )
