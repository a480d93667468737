"""The commands that segment one scan: `segment` and `demo`."""

from __future__ import annotations

import argparse
import dataclasses
import io
import json

from ..core.progress import subtask
from ..io.atomic import Output, blank_seal, sealed
from ..io.paths import resolved
from .console import (
    Command,
    ProgressLines,
    add_method_arguments,
    add_output_arguments,
    add_overwrite_argument,
    check_output_arguments,
    options_of,
    print_result,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="NIfTI, NRRD, MetaImage, or a DICOM folder, zip or DICOMDIR")
    add_output_arguments(parser)
    add_method_arguments(parser)
    parser.add_argument("--seeds", metavar="FILE", help="edits, as a label image: see docs/formats.md")
    parser.add_argument("--series", help="the number or UID of the DICOM series to use")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    options = options_of(args)
    check_output_arguments(args, args.input, args.seeds, args.model, corrected=bool(args.seeds))
    from ..case.scans import read

    progress = ProgressLines()
    progress("Reading", 0)
    scan = read(args.input, args.series, subtask(progress, 0, 0.15))
    from ..case.export import check_export, write
    from ..case.session import segment

    check_export(args.output, scan.series, args.format)
    result = segment(scan, seeds=args.seeds, progress=progress, **vars(options))
    if result.segmentation:
        write(result, args.output, format=args.format, overwrite=args.overwrite)
    elif resolved(args.output).exists():
        result = dataclasses.replace(result, notes=(*result.notes, "The output file is from an earlier run."))
    if args.json:
        print(json.dumps({**result.summary(), "series": scan.series and scan.series.name}))
    else:
        print_result(result)
    return 0 if result.segmentation else 1


def add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="demo-output", metavar="FOLDER", help="(default: %(default)s)")
    add_overwrite_argument(parser)


def run_demo(args: argparse.Namespace) -> int:
    from ..case.export import write
    from ..case.session import segment
    from ..io.images import write_image
    from ..phantom import make_phantom
    from ..report.slices import contact_sheet

    folder, phantom, picture = resolved(args.output), make_phantom(), io.BytesIO()
    write_image(phantom.scan, folder / "phantom.nii.gz", overwrite=args.overwrite)
    write_image(phantom.labels, folder / "phantom-truth.nii.gz", overwrite=args.overwrite)
    result = segment(folder / "phantom.nii.gz", structures="all", progress=ProgressLines())
    write(result, folder / "phantom-liver.nii.gz", overwrite=args.overwrite)
    contact_sheet(phantom.scan, result.segmentation).save(picture, "PNG")
    picture.write(blank_seal().encode())  # after the last chunk, where no checksum covers it
    Output(folder / "phantom-overlay.png", overwrite=args.overwrite).write(sealed(picture.getvalue()))
    print_result(result)
    print(f"The phantom, its mask and an overlay are in {args.output}. A phantom says nothing of accuracy on patients.")
    return 0


DEMO = Command("demo", "Make a phantom, segment it, and write the mask and a picture.", add_demo_arguments, run_demo)
SEGMENT = Command("segment", "Segment the liver in one CT.", add_arguments, run)
