"""liver-random-walk segment"""

from __future__ import annotations

import argparse
import dataclasses
import json

from ..core.progress import part
from ..io.paths import resolved
from .console import (
    ProgressLines,
    add_method_arguments,
    add_output_arguments,
    check_output_arguments,
    options_of,
    print_result,
)

SUMMARY = "Segment the liver in one CT."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="INPUT", help="a NIfTI, NRRD or MetaImage file, or a DICOM folder, zip or DICOMDIR"
    )
    add_output_arguments(parser)
    add_method_arguments(parser)
    parser.add_argument(
        "--seeds", metavar="FILE", help="edits: 1 liver, 2 background, 3 lesion, 4-254 other, 255 erased"
    )
    parser.add_argument("--series", help="the number or UID of the DICOM series to use")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    options = options_of(args)
    check_output_arguments(args, args.input, args.seeds, args.model, corrected=bool(args.seeds))
    from ..workflows.case import segment
    from ..workflows.export import check_export, write
    from ..workflows.scans import read

    progress = ProgressLines()
    progress("Reading", 0)
    scan = read(args.input, args.series, part(progress, 0, 0.15))
    check_export(args.output, scan, args.format)
    result = segment(scan, seeds=args.seeds, progress=progress, **vars(options))
    if result.mask is not None:
        write(result, args.output, format=args.format, overwrite=args.overwrite)
    elif resolved(args.output).exists():
        result = dataclasses.replace(
            result, notes=(*result.notes, "The file at the output's name is from an earlier run.")
        )
    if args.json:
        print(json.dumps({**result.summary(), "series": scan.series and scan.series.name}))
    else:
        print_result(result)
    return int(result.mask is None)
