"""liver-random-walk segment"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os

from ..core.formats import DICOM_FORMATS, OUTPUT_SUFFIXES, check_format
from ..core.progress import part
from ..io.atomic import check_output
from .console import ProgressLines, add_method_arguments, options_of, print_result, usage

SUMMARY = "Segment the liver in one CT."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a NIfTI, NRRD or MetaImage file, or a DICOM folder")
    parser.add_argument(
        "-o", "--output", required=True, help=f"its extension picks the format: {' '.join(OUTPUT_SUFFIXES)}"
    )
    add_method_arguments(parser)
    parser.add_argument(
        "--seeds", metavar="FILE", help="edits: 1 liver, 2 background, 3 lesion, 4-254 other, 255 erased"
    )
    parser.add_argument("--series", help="the number or UID of the DICOM series to use")
    parser.add_argument("--format", choices=DICOM_FORMATS, help="the kind of a .dcm output (default: seg)")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def run(args: argparse.Namespace) -> int:
    options = options_of(args)
    with usage():
        check_format(args.output, args.format)
        check_output(args.output, filter(None, (args.input, args.seeds, args.model)))
    from ..io.images import read
    from ..workflows.case import segment
    from ..workflows.export import check_export, write

    progress = ProgressLines()
    progress("Reading", 0)
    scan = read(args.input, args.series, part(progress, 0, 0.15))
    check_export(args.output, scan, args.format)
    result = segment(scan, seeds=args.seeds, progress=progress, **vars(options))
    if result.mask is not None:
        write(result, args.output, format=args.format)
    elif os.path.exists(args.output):
        result = dataclasses.replace(
            result, notes=(*result.notes, "The file at the output's name is from an earlier run.")
        )
    if args.json:
        print(json.dumps({**result.summary(), "series": scan.series and scan.series.name}))
    else:
        print_result(result)
    return int(result.mask is None)
