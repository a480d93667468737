"""liver-random-walk measure"""

from __future__ import annotations

import argparse
import json

from .case_arguments import add_case_arguments, add_planning_arguments, case_of, patient_of
from .console import print_result, print_rows

SUMMARY = "Print the volumes of a mask and, with planes, of a resection."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    add_planning_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def run(args: argparse.Namespace) -> int:
    from ..measurement.resection import Cutter
    from ..measurement.volumetry import measure
    from ..workflows.planning import planes_of

    patient, planes = patient_of(args), planes_of(args.planes)
    scan, result = case_of(args)
    volumes = measure(scan, result, patient)
    resection = Cutter(result).cut(planes, args.keep, patient) if planes else None
    if args.json:
        print(json.dumps({**result.summary(), "volumetry": vars(volumes), "resection": resection and vars(resection)}))
    else:
        print_result(result)
        print_rows(volumes.rows() + (resection.rows() if resection else []))
    return 0
