"""liver-random-walk batch"""

from __future__ import annotations

import argparse
import json
from collections import Counter

from .console import (
    Command,
    ProgressLines,
    UsageError,
    add_method_arguments,
    add_overwrite_argument,
    options_of,
    positive,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    columns = "CSV columns: path, and optionally id, reference, height, weight, series"
    parser.add_argument("source", metavar="FOLDER_OR_CSV", help=columns)
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER")
    parser.add_argument("--workers", type=positive, metavar="N", help="local processes (default: one a core, up to 4)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask scheduler instead")
    add_method_arguments(parser)
    approve_help = "the cases that you have checked, by id or else by input"
    parser.add_argument("--approve", nargs="+", action="extend", default=[], metavar="CASE", help=approve_help)
    parser.add_argument("--approved-by", metavar="NAME", help="your name, for those approvals")
    add_overwrite_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the rows as one JSON object")


def run(args: argparse.Namespace) -> int:
    options = options_of(args)
    if args.workers and args.scheduler:
        raise UsageError("--workers is for local processes; with --scheduler the cluster decides.")
    if bool(args.approve) != bool(args.approved_by):
        raise UsageError("--approve and --approved-by go together.")
    from ..batches.ledger import PAGE, RESULTS, SKIPPED
    from ..batches.run import batch
    from ..core.result import ATTENTION_ORDER, FAILED

    running = {"workers": args.workers, "scheduler": args.scheduler, "overwrite": args.overwrite}
    running["approvals"] = dict.fromkeys(args.approve, args.approved_by)
    rows = batch(args.source, args.output, progress=ProgressLines(), **running, **vars(options))
    counts = Counter(row["status"] for row in rows)
    if args.json:
        print(json.dumps({"rows": rows, "skipped": rows.skipped}))
    else:
        print(", ".join(f"{counts[status]} {status}" for status in ATTENTION_ORDER) + f". See {RESULTS} and {PAGE}.")
        if rows.skipped:
            print(f"{len(rows.skipped)} other files or folders were skipped. See {SKIPPED}.")
    return int(counts[FAILED] > 0)


BATCH = Command("batch", "Segment a folder or CSV table of scans. Run it again to resume.", add_arguments, run)
