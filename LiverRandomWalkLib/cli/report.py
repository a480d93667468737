"""liver-random-walk report"""

from __future__ import annotations

import argparse

from ..core.errors import about
from ..core.formats import check_page_name
from ..io.atomic import Output
from .case_arguments import add_case_arguments, add_planning_arguments, case_of, patient_of
from .console import add_overwrite_argument, print_result, usage

SUMMARY = "Write a one-file HTML report of a scan and its mask."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="PAGE.html")
    parser.add_argument(
        "--case", default="", metavar="TEXT", help="a label for the case; nothing else names the patient"
    )
    parser.add_argument("--reference", metavar="MASK", help="adds metrics, a distance map and its histogram")
    parser.add_argument("--reference-label", metavar="LABELS", help="the values or segment names of the liver in it")
    add_planning_arguments(parser)
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> int:
    with usage():
        check_page_name(args.output)
        Output(args.output, filter(None, (args.ct, args.mask, args.reference, *args.planes)), args.overwrite).check()
    from ..io.masks import read_mask
    from ..workflows.planning import write_report

    patient = patient_of(args)
    scan, result = case_of(args)
    with about("Reference"):
        reference = read_mask(args.reference, args.reference_label, scan.grid) if args.reference else None
    write_report(
        scan,
        result,
        args.output,
        case=args.case,
        patient=patient,
        planes=args.planes,
        keep=args.keep,
        reference=reference,
        overwrite=args.overwrite,
    )
    print_result(result)
    return 0
