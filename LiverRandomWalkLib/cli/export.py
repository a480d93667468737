"""liver-random-walk export"""

from __future__ import annotations

import argparse

from .case_arguments import add_case_arguments, case_of
from .console import add_output_arguments, check_output_arguments, print_result

SUMMARY = "Write a saved or edited mask in another format."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_case_arguments(parser)
    add_output_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_output_arguments(args, args.ct, args.mask)
    from ..workflows.export import write

    result = case_of(args)[1]
    write(result, args.output, format=args.format, overwrite=args.overwrite)
    print_result(result)
    return 0
