"""The arguments of the subcommands that start from a scan and its mask."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from ..core.options import SIDES
from .console import UsageError, usage

if TYPE_CHECKING:
    from ..core.result import Result
    from ..core.volume import Volume
    from ..measurement.clinical import Patient


def add_case_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", metavar="CT", help="the scan: a file or a DICOM folder")
    parser.add_argument("mask", metavar="MASK", help="its mask, from this program or another")
    parser.add_argument("--series", help="the number or UID of the DICOM series to use")
    parser.add_argument("--mask-label", metavar="LABELS", help="the values or segment names of the liver in MASK")
    parser.add_argument("--accept-lesions", action="store_true", help="count the mask's lesion candidates as lesions")


def add_planning_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--height", type=number, metavar="CM")
    parser.add_argument("--weight", type=number, metavar="KG")
    parser.add_argument(
        "--planes", nargs="+", action="extend", default=[], metavar="FILE.mrk.json", help="resection planes"
    )
    parser.add_argument(
        "--keep", choices=SIDES, help="the side that stays; 'front' is where every plane's normal points"
    )
    parser.add_argument("--recipient-weight", type=number, metavar="KG", help="for the graft-to-recipient ratio")
    parser.add_argument("--density", type=number, metavar="G_PER_ML", help="of the graft (default: 1)")


def number(text: str) -> float:
    return float(text.replace(",", "."))


def patient_of(args: argparse.Namespace) -> Patient:
    from ..measurement.clinical import Patient

    if bool(args.planes) != bool(args.keep):
        raise UsageError("--planes and --keep go together.")
    if (args.height is None) != (args.weight is None):
        raise UsageError("--height and --weight go together.")
    with usage():
        return Patient(
            args.height,
            args.weight,
            args.recipient_weight,
            Patient.density_g_ml if args.density is None else args.density,
        )


def case_of(args: argparse.Namespace) -> tuple[Volume, Result]:
    from ..workflows.planning import load
    from ..workflows.scans import read

    return load(read(args.ct, args.series), args.mask, args.mask_label, args.accept_lesions)
