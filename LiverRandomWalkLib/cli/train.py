"""liver-random-walk train"""

from __future__ import annotations

import argparse

from ..core.options import METHODS, Options, TrainingSettings
from .console import Command, ProgressLines, add_overwrite_argument, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE.csv", help="columns: ct, labels, and optionally patient and split")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    add_overwrite_argument(parser)
    trained = [name for name in METHODS if METHODS[name].training_needs]
    parser.add_argument("--method", choices=trained, default=Options.method)
    parser.add_argument("--root", metavar="FOLDER", help="what the table's paths start from (default: its own folder)")
    parser.add_argument("--seed", type=int, default=TrainingSettings.seed)
    parser.add_argument("--start", metavar="MODEL", help="fused: go on from this model's nets, instead of from nothing")
    steps_help = "fused: steps of the first net; the second takes 2.8 times as many (default: %(default)s)"
    parser.add_argument("--steps", type=positive, default=TrainingSettings.steps, help=steps_help)


def run(args: argparse.Namespace) -> int:
    from ..training.run import train

    settings = TrainingSettings(args.seed % 2**32, args.steps, args.start)
    train(args.table, args.output, args.method, args.root, settings, ProgressLines(), args.overwrite)
    return 0


TRAIN = Command("train", "Train a model from a table of scans and labels. Run it again to resume.", add_arguments, run)
