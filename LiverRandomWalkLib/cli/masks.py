"""The commands that start from a mask: `evaluate`, `measure`, `report` and `export`."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from ..core.formats import check_page_name
from ..io.atomic import Output
from .console import (
    Command,
    add_output_arguments,
    add_overwrite_argument,
    add_structures_argument,
    check_output_arguments,
    positive,
    print_result,
    print_rows,
    usage,
)
from .plans import add_patient_arguments, add_plan_arguments, check_plan_arguments, patient_of, plan_of, print_resection

if TYPE_CHECKING:
    from ..analysis.resection import Resection
    from ..core.plan import Plan
    from ..core.result import Result
    from ..core.volume import Volume

_LABELS = "the values or segment names of"


def add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("result", "reference"):
        parser.add_argument(name, metavar=name.upper(), help="a label image, .seg.nrrd, DICOM SEG or RTSTRUCT")
        parser.add_argument(f"--{name}-label", metavar="LABELS", help=f"{_LABELS} the liver in {name.upper()}")
    parser.add_argument("--json", action="store_true", help="print the metrics as one JSON object")


def run_evaluate(args: argparse.Namespace) -> int:
    from ..case.planning import evaluate

    labels = {"result_label": args.result_label, "reference_label": args.reference_label}
    metrics = evaluate(args.result, args.reference, **labels)
    if args.json:
        print(json.dumps(metrics.summary()))
    else:
        print_rows(metrics.rows())
    return 0


def add_measure_arguments(parser: argparse.ArgumentParser) -> None:
    _add_case_arguments(parser)
    add_patient_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def run_measure(args: argparse.Namespace) -> int:
    patient, (scan, result, plan) = patient_of(args), _case_of(args)
    from ..analysis.parts import HEADER, rows_of
    from ..case.planning import resect, volumetry

    volumes = volumetry(scan, result, patient)
    resection = resect(scan, result, patient=patient, plan=plan) if plan else None
    result = _judged(result, resection)
    if args.json:
        figures = {"volumetry": vars(volumes), "resection": resection and resection.summary()}
        print(json.dumps({**result.summary(), **figures}))
        return 0
    print_result(result)
    print_rows(volumes.rows())
    if volumes.parts:
        print_rows([HEADER, *rows_of(volumes.parts)])
        print(volumes.parts_note)
    if resection:
        print_resection(resection)
    return 0


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    _add_case_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="PAGE.html")
    parser.add_argument("--case", default="", metavar="TEXT", help="the title; nothing else names the patient")
    parser.add_argument("--reference", metavar="MASK", help="adds metrics, a distance map and its histogram")
    parser.add_argument("--reference-label", metavar="LABELS", help=f"{_LABELS} the liver in it")
    date_help = "show the DICOM study's date, or this one"
    parser.add_argument("--study-date", nargs="?", const=True, default=False, metavar="DATE", help=date_help)
    add_patient_arguments(parser)
    add_overwrite_argument(parser)


def run_report(args: argparse.Namespace) -> int:
    with usage():
        check_page_name(args.output)
        inputs = args.ct, args.mask, args.tumour_mask, args.reference, args.plan, *args.planes
        Output(args.output, filter(None, inputs), args.overwrite).check()
    patient, (scan, result, plan) = patient_of(args), _case_of(args)
    from ..case.planning import write_report

    names = ("case", "study_date", "reference", "reference_label", "overwrite")
    options = {name: getattr(args, name) for name in names}
    print_result(_judged(result, write_report(scan, result, args.output, patient=patient, plan=plan, **options)))
    return 0


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    _add_case_arguments(parser)
    add_output_arguments(parser)


def run_export(args: argparse.Namespace) -> int:
    check_output_arguments(args, args.ct, args.mask, args.tumour_mask)
    scan, result, plan = _case_of(args)
    from ..case.export import write
    from ..case.planning import resect

    resection = resect(scan, result, plan=plan) if plan else None
    del scan  # the writers' libraries take its place in memory
    write(result, args.output, format=args.format, overwrite=args.overwrite, plan=plan)
    print_result(_judged(result, resection))
    return 0


def _add_case_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", metavar="CT", help="the scan: a file or a DICOM study")
    parser.add_argument("mask", metavar="MASK", help="its mask, from this program or another")
    parser.add_argument("--series", help="the number or UID of the DICOM series to use")
    parser.add_argument("--mask-label", metavar="LABELS", help=f"{_LABELS} the liver in MASK")
    parser.add_argument("--lesion-label", metavar="LABELS", help=f"{_LABELS} its lesions")
    parser.add_argument("--accept-lesions", action="store_true", help="count the mask's lesion candidates as lesions")
    parser.add_argument("--reject-lesions", type=_numbers, default=(), metavar="N,N", help="take these out first")
    parser.add_argument("--no-lesions", action="store_true", help="confirm that the liver has no lesions")
    parser.add_argument("--tumour-mask", metavar="FILE", help="a separate mask of the lesions")
    parser.add_argument("--accept-segments", action="store_true", help="the segments' borders have been checked")
    add_structures_argument(parser, "what to find in the scan, if MASK lacks it")
    parser.add_argument("--approved-by", metavar="NAME", help="record today's approval of the mask and plan")
    add_plan_arguments(parser)


def _numbers(text: str) -> list[int]:
    return [positive(word) for word in text.replace(",", " ").split()]


def _case_of(args: argparse.Namespace) -> tuple[Volume, Result, Plan]:
    check_plan_arguments(args)
    from ..case.scans import read
    from ..imaging.hounsfield import calibrated

    scan = calibrated(read(args.ct, args.series))
    from ..case.saved import for_plan, read_result

    names = (
        "mask_label",
        "lesion_label",
        "accept_lesions",
        "structures",
        "tumour_mask",
        "reject_lesions",
        "no_lesions",
    )
    result = read_result(scan, args.mask, **{name: getattr(args, name) for name in names})
    plan = plan_of(args, result)
    result = for_plan(scan, result, plan)
    result = result.with_segments_checked() if args.accept_segments else result
    return scan, result if args.approved_by is None else result.approved_by(args.approved_by, plan.checksum), plan


def _judged(result: Result, resection: Resection | None) -> Result:
    """A doubt about the plan is one about the whole answer."""
    for reason in resection.reasons if resection else ():
        result = result.with_finding(reason)
    return result


EVALUATE = Command("evaluate", "Compare a mask with a reference.", add_evaluate_arguments, run_evaluate)
MEASURE = Command("measure", "Print the volumes of a mask and of a resection.", add_measure_arguments, run_measure)
REPORT = Command("report", "Write a one-file HTML report of a scan and its mask.", add_report_arguments, run_report)
EXPORT = Command("export", "Write a saved or edited mask in another format.", add_export_arguments, run_export)
