"""Writing a result in the format that its file name asks for."""

from __future__ import annotations

import glob
import itertools
import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ..core.errors import MissingExtraError, OutputError, require
from ..core.formats import MASK_SUFFIXES, PathLike, check_format, suffix_of
from ..core.patch import Patch
from ..core.result import Result
from ..core.segmentation import Segmentation, label_slices, overlap
from ..core.structures import LIVER, REMNANT, RESECTED, STRUCTURES, Structure, single_lesion
from ..core.threads import in_parallel
from ..core.volume import Series
from ..imaging.resample import on_even_slices
from ..io import records
from ..io.atomic import Output
from ..io.images import encode_image
from ..io.masks import OTHERS_FILE, beside, names_beside
from ..io.paths import resolved
from ..io.seg_nrrd import encode_segmentation
from ..structures.segments import refilled
from ..structures.veins import TREES
from .plans import AnyPlan, as_plan, masks_of_plan


def check_export(path: PathLike, series: Series | None, format: str | None = None) -> None:
    """Raise now what `encode` would raise after the work."""
    check_format(path, format)
    if suffix_of(path) == ".stl":
        require("mesh", "STL export", "vtkmodules")
    if suffix_of(path) == ".dcm" and series is None:
        raise OutputError("A DICOM export must refer to its source series. Segment the DICOM, not a converted file.")
    if suffix_of(path) == ".dcm" and format != "rtstruct":
        remedy = "Slicer has it from 5.12, and it needs Python 3.10. An RTSTRUCT needs neither."
        require("dicom", "DICOM SEG export", "highdicom", remedy=remedy)
        import importlib.metadata

        if tuple(map(int, importlib.metadata.version("highdicom").split(".")[:2])) < (0, 27):
            raise MissingExtraError(f"DICOM SEG export needs highdicom 0.27 or later. {remedy}")


def write(
    result: Result, path: PathLike, *, format: str | None = None, overwrite: bool = False, plan: AnyPlan = None
) -> None:
    """Save a result, whole or not at all. For `.dcm`, `format` is "seg" (the default) or "rtstruct".

    Without `overwrite`, only this program's own, unchanged output is replaced. An input never is.
    A `plan` adds its remnant, its resected part and each lesion.
    """
    if not result.segmentation:
        raise OutputError(f"The segmentation failed, so there is nothing to write. {' '.join(result.reasons)}")
    path = resolved(path)
    Output(path, result.sources, overwrite).check(result.is_corrected)
    check_export(path, result.series, format)
    plan = as_plan(plan, result)
    files = encode(result, path, format, masks_of_plan(result, plan) if plan else {})
    for file in set(files) - {path}:
        Output(file, result.sources, overwrite).check(result.is_corrected)
    for file, content in files.items():
        Output(file, result.sources, overwrite).write(content)
    for outdated in set(_files_beside(path)) - set(files):
        with suppress(OutputError, FileNotFoundError):  # another's file stays; the new mask does not refer to it
            Output(outdated, result.sources).check(result.is_corrected)
            outdated.unlink()


def encode(
    result: Result, path: Path, format: str | None = None, parts: Mapping[Structure, Patch] | None = None
) -> dict[Path, bytes]:
    """The content of each file of a result. The one at `path` comes last, after any that go beside it."""
    suffix, corrected = suffix_of(path), result.is_corrected
    parts = {structure: mask for structure, mask in (parts or {}).items() if mask.voxels.size}
    if suffix == ".stl":
        from ..imaging.mesh import surface_of
        from ..io.stl import encode_stl

        surfaces = {
            beside(path, s.key): surface_of(mask, is_tree=s in TREES)
            for s, mask in {**result.segmentation, **parts}.items()
        }
        surfaces[path] = surfaces.pop(beside(path, LIVER.key))
        description = f"{records.SIGNATURE}, status {result.status}"
        return {file: encode_stl(surface, description, corrected) for file, surface in surfaces.items()}
    # No format but DICOM's can hold uneven slices, and the readers of that assume even ones.
    masks, fields = result.segmentation.moved(on_even_slices), records.fields_of(result)
    if result.segmentation.grid.slice_coordinates is not None:
        masks = refilled(masks, result.borders)
    masks.update({structure: on_even_slices(mask).trimmed() for structure, mask in parts.items()})
    if suffix == ".dcm":
        from ..io.dicom.export import encode_dicom

        return {path: encode_dicom(result, masks, fields, format or "seg")}
    if suffix == ".seg.nrrd":
        return {path: encode_segmentation(result, masks, fields)}
    return _label_images(masks, path, fields, corrected)


def _label_images(masks: Segmentation, path: Path, fields: dict[str, str], corrected: bool) -> dict[Path, bytes]:
    main = masks.in_label_image()
    pairs = itertools.combinations(main, 2)
    are_hidden = any(label != LIVER.label and overlap(under, over).voxels.any() for (under, label), (over, _) in pairs)
    images: dict[str, list[tuple[Patch, int]]] = defaultdict(list)
    for structure, mask in reversed(masks.others.items()):  # where a vein meets the cava, the voxel is the vein's
        if structure.file or are_hidden:
            name, value = structure.file or (OTHERS_FILE, structure.label)
            images[name].append((mask, value))
    fields = {**fields, records.BESIDE: json.dumps([name for name in images if name in names_beside()])}
    files = {beside(path, name): image for name, image in images.items()} | {path: main}

    def content(file: Path) -> bytes:
        planes = label_slices(masks.grid, files[file])
        return encode_image(masks.grid, planes, suffix_of(path), fields if file == path else {}, corrected)

    return dict(zip(files, in_parallel(content, files)))


def _files_beside(path: Path) -> list[Path]:
    """All that an earlier result may have left beside a file of this name."""
    if suffix_of(path) == ".stl":
        lesions = path.parent.glob(f"{glob.escape(path.stem)}_lesion_*{path.suffix}")
        return [*(beside(path, structure.key) for structure in (*STRUCTURES, REMNANT, RESECTED)), *lesions]
    names = [*names_beside(), *(structure.file[0] for structure in (REMNANT, single_lesion(1)) if structure.file)]
    return [beside(path, name) for name in names] if suffix_of(path) in MASK_SUFFIXES else []
