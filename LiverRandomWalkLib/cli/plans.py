"""The arguments that describe a patient and a plan."""

from __future__ import annotations

import argparse
import dataclasses
from typing import TYPE_CHECKING

from ..analysis.clinical import Patient
from ..core.operations import LIVERS, OPERATIONS, SIDES, segments_of, wedges_of
from .console import UsageError, print_rows, usage

if TYPE_CHECKING:
    from ..analysis.resection import Resection
    from ..core.plan import Plan
    from ..core.result import Result


def add_plan_arguments(parser: argparse.ArgumentParser) -> None:
    operations = f"segments, as in 5,6,7,8, or one of: {', '.join(OPERATIONS)}"
    parser.add_argument("--remove", action="append", default=[], metavar="WHAT", help=operations)
    wedge_help = "a lesion's number and a margin in mm, as in 2:10"
    parser.add_argument("--wedge", nargs="+", action="extend", default=[], metavar="N:MM", help=wedge_help)
    parser.add_argument("--planes", nargs="+", action="extend", default=[], metavar="FILE.mrk.json", help="of a cut")
    parser.add_argument("--keep", choices=SIDES, help="the side that stays; 'front' is where every normal points")
    parser.add_argument("--plan", metavar="FILE.json", help="a plan saved from Slicer; the other options add to it")
    parser.add_argument("--liver", choices=LIVERS, help="the kind of liver, which sets the smallest remnant")


def add_patient_arguments(parser: argparse.ArgumentParser) -> None:
    def number(text: str) -> float:
        return float(text.replace(",", "."))

    parser.add_argument("--height", type=number, metavar="CM")
    parser.add_argument("--weight", type=number, metavar="KG")
    parser.add_argument("--recipient-weight", type=number, metavar="KG", help="for the graft-to-recipient ratio")
    density_help = "of the graft (default: %(default)s)"
    parser.add_argument("--density", type=number, default=Patient.density_g_ml, metavar="G_PER_ML", help=density_help)


def check_plan_arguments(args: argparse.Namespace) -> None:
    if bool(args.planes) != bool(args.keep):
        raise UsageError("--planes and --keep go together.")
    with usage():
        segments_of(args.remove)
        wedges_of(args.wedge)


def plan_of(args: argparse.Namespace, result: Result) -> Plan:
    from ..case.plans import as_plan

    plan = as_plan(args.plan, result, args.planes, args.keep or "")
    remove, wedges = [*plan.remove, *args.remove], [*plan.wedges, *args.wedge]
    return dataclasses.replace(plan, remove=remove, wedges=wedges, liver=args.liver or plan.liver)


def patient_of(args: argparse.Namespace) -> Patient:
    if (args.height is None) != (args.weight is None):
        raise UsageError("--height and --weight go together.")
    with usage():
        return Patient(args.height, args.weight, args.recipient_weight, args.density)


def print_resection(resection: Resection) -> None:
    print(f"\n{resection.operation}: {resection.status}")
    print_rows([*resection.rows(), *((f"Lesion {own.number}", str(own)) for own in resection.lesions)])
    for note in resection.notes:
        print(f"  note: {note}")
