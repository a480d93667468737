"""liver-random-walk evaluate"""

from __future__ import annotations

import argparse
import json

from .console import print_rows

SUMMARY = "Compare a mask with a reference, in patient space."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name in ("result", "reference"):
        parser.add_argument(name, metavar=name.upper(), help="a label image, .seg.nrrd, DICOM SEG or RTSTRUCT")
        parser.add_argument(
            f"--{name}-label", metavar="LABELS", help=f"the values or segment names of the liver in {name.upper()}"
        )
    parser.add_argument("--json", action="store_true", help="print the metrics as one JSON object")


def run(args: argparse.Namespace) -> int:
    from ..workflows.evaluation import evaluate

    metrics = evaluate(
        args.result, args.reference, result_label=args.result_label, reference_label=args.reference_label
    )
    if args.json:
        print(json.dumps(metrics.summary()))
    else:
        print_rows(metrics.rows())
    return 0
