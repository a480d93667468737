"""The commands that start from a mask: `evaluate`, `measure`, `report` and `export`."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from ..analysis.clinical import Patient
from ..core.formats import check_page_name
from ..core.options import SIDES
from ..io.atomic import Output
from .console import (
    Command,
    UsageError,
    add_output_arguments,
    add_overwrite_argument,
    add_structures_argument,
    check_output_arguments,
    print_result,
    print_rows,
    usage,
)

if TYPE_CHECKING:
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
    _add_planning_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def run_measure(args: argparse.Namespace) -> int:
    from ..analysis.parts import HEADER, rows_of
    from ..case.planning import resect, volumetry

    patient, (scan, result) = _patient_of(args), _case_of(args)
    volumes = volumetry(scan, result, patient)
    resection = resect(scan, result, args.planes, args.keep, patient) if args.planes else None
    if args.json:
        print(json.dumps({**result.summary(), "volumetry": vars(volumes), "resection": resection and vars(resection)}))
    else:
        print_result(result)
        print_rows(volumes.rows() + (resection.rows() if resection else []))
        if volumes.parts:
            print_rows([HEADER, *rows_of(volumes.parts)])
            print(volumes.parts_note)
    return 0


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    _add_case_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="PAGE.html")
    parser.add_argument("--case", default="", metavar="TEXT", help="the title; nothing else names the patient")
    parser.add_argument("--reference", metavar="MASK", help="adds metrics, a distance map and its histogram")
    parser.add_argument("--reference-label", metavar="LABELS", help=f"{_LABELS} the liver in it")
    _add_planning_arguments(parser)
    add_overwrite_argument(parser)


def run_report(args: argparse.Namespace) -> int:
    with usage():
        check_page_name(args.output)
        Output(args.output, filter(None, (args.ct, args.mask, args.reference, *args.planes)), args.overwrite).check()
    from ..case.planning import write_report

    patient, (scan, result) = _patient_of(args), _case_of(args)
    names = ("case", "planes", "keep", "reference", "reference_label", "overwrite")
    write_report(scan, result, args.output, patient=patient, **{name: getattr(args, name) for name in names})
    print_result(result)
    return 0


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    _add_case_arguments(parser)
    add_output_arguments(parser)


def run_export(args: argparse.Namespace) -> int:
    check_output_arguments(args, args.ct, args.mask)
    from ..case.export import write

    result = _case_of(args)[1]
    write(result, args.output, format=args.format, overwrite=args.overwrite)
    print_result(result)
    return 0


def _add_case_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", metavar="CT", help="the scan: a file or a DICOM study")
    parser.add_argument("mask", metavar="MASK", help="its mask, from this program or another")
    parser.add_argument("--series", help="the number or UID of the DICOM series to use")
    parser.add_argument("--mask-label", metavar="LABELS", help=f"{_LABELS} the liver in MASK")
    parser.add_argument("--lesion-label", metavar="LABELS", help=f"{_LABELS} its lesions")
    parser.add_argument("--accept-lesions", action="store_true", help="count the mask's lesion candidates as lesions")
    parser.add_argument("--accept-segments", action="store_true", help="the segments' borders have been checked")
    add_structures_argument(parser, "what to find in the scan, if MASK lacks it")


def _add_planning_arguments(parser: argparse.ArgumentParser) -> None:
    def number(text: str) -> float:
        return float(text.replace(",", "."))

    parser.add_argument("--height", type=number, metavar="CM")
    parser.add_argument("--weight", type=number, metavar="KG")
    parser.add_argument("--planes", nargs="+", action="extend", default=[], metavar="FILE.mrk.json", help="of the cut")
    parser.add_argument("--keep", choices=SIDES, help="the side that stays; 'front' is where every normal points")
    parser.add_argument("--recipient-weight", type=number, metavar="KG", help="for the graft-to-recipient ratio")
    density_help = "of the graft (default: %(default)s)"
    parser.add_argument("--density", type=number, default=Patient.density_g_ml, metavar="G_PER_ML", help=density_help)


def _patient_of(args: argparse.Namespace) -> Patient:
    if bool(args.planes) != bool(args.keep):
        raise UsageError("--planes and --keep go together.")
    if (args.height is None) != (args.weight is None):
        raise UsageError("--height and --weight go together.")
    with usage():
        return Patient(args.height, args.weight, args.recipient_weight, args.density)


def _case_of(args: argparse.Namespace) -> tuple[Volume, Result]:
    from ..case.saved import read_result
    from ..case.scans import read

    scan = read(args.ct, args.series)
    labels = {"mask_label": args.mask_label, "lesion_label": args.lesion_label}
    result = read_result(scan, args.mask, accept_lesions=args.accept_lesions, structures=args.structures, **labels)
    return scan, result.with_segments_checked() if args.accept_segments else result


EVALUATE = Command("evaluate", "Compare a mask with a reference.", add_evaluate_arguments, run_evaluate)
MEASURE = Command("measure", "Print the volumes of a mask and of a resection.", add_measure_arguments, run_measure)
REPORT = Command("report", "Write a one-file HTML report of a scan and its mask.", add_report_arguments, run_report)
EXPORT = Command("export", "Write a saved or edited mask in another format.", add_export_arguments, run_export)
