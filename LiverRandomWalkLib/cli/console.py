"""What the commands share: arguments, progress, and results as text."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Callable

from ..core.errors import LiverRandomWalkError
from ..core.formats import DICOM_FORMATS, OUTPUT_SUFFIXES, check_format
from ..core.options import METHODS, Options, groups_of
from ..core.structures import GROUPS
from ..io.atomic import Output

if TYPE_CHECKING:
    from ..core.result import Result


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], int]  # gives the exit code; it imports what is heavy only when it is called


class UsageError(Exception):
    """The arguments do not go together."""


@contextmanager
def usage() -> Iterator[None]:
    """What the library refuses within this block is wrong usage, not a failed case."""
    try:
        yield
    except LiverRandomWalkError as error:
        raise UsageError(str(error)) from error


class ProgressLines:
    """Prints each new stage to standard error, and a long one every ten seconds."""

    def __init__(self) -> None:
        self.stage, self.printed_at = "", 0.0

    def __call__(self, stage: str, done: float) -> None:
        if stage != self.stage or time.monotonic() - self.printed_at > 10:
            self.stage, self.printed_at = stage, time.monotonic()
            print(f"{100 * done:3.0f} % {stage}", file=sys.stderr, flush=True)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number, 1 or more")
    return int(text)


def add_method_arguments(parser: argparse.ArgumentParser) -> None:
    described = "; ".join(f"{name}: {method.description}" for name, method in METHODS.items())
    parser.add_argument("--method", choices=METHODS, default=Options.method, help=f"{described} (default: %(default)s)")
    parser.add_argument("--lesions", action="store_true", help="short for --structures lesions")
    add_structures_argument(parser, "what to find beyond the liver")
    parser.add_argument("--model", metavar="FILE", help="a model made by 'train', in place of the shipped one")
    parser.add_argument("--alpha", type=float, help="texture: the probability image's share in the walker's weights")
    parser.add_argument("--beta", type=float, help="texture and anatomy: how strongly edges stop the walker")


def add_structures_argument(parser: argparse.ArgumentParser, meaning: str) -> None:
    def groups(text: str) -> tuple[str, ...]:
        try:
            return groups_of(text)
        except LiverRandomWalkError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    tip = f"{meaning}: all, or some of {','.join(GROUPS)}"
    parser.add_argument("--structures", type=groups, default=(), metavar="LIST", help=tip)


def options_of(args: argparse.Namespace) -> Options:
    with usage():
        return Options(args.method, args.lesions, args.model, args.alpha, args.beta, args.structures)


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, help=f"a name that ends in {' '.join(OUTPUT_SUFFIXES)}")
    parser.add_argument("--format", choices=DICOM_FORMATS, help="the kind of a .dcm output (default: seg)")
    add_overwrite_argument(parser)


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace even another's file, or a changed one")


def check_output_arguments(args: argparse.Namespace, *inputs: str | None, corrected: bool = True) -> None:
    with usage():
        check_format(args.output, args.format)
        Output(args.output, filter(None, inputs), args.overwrite).check(corrected)


def print_rows(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) + 2 for column in zip(*rows)]
    for cells in rows:
        print("".join(cell.ljust(width) for cell, width in zip(cells, widths)).rstrip())


def print_result(result: Result) -> None:
    from ..analysis.volumetry import amount

    if result.liver_ml is None:
        print(result.status)
    else:
        print(f"{result.status}: liver", amount(f"{result.liver_ml:.0f} mL", result.cut_off))
    for reason in result.reasons:
        print(f"  - {reason}")
    for lesion in result.lesions or ():
        print(f"  {lesion}")
    for structure, ml in result.structures_ml.items():
        print(f"  {structure.name}: {ml:.1f} mL")
    if result.approval:
        print(f"  approved by {result.approval.reviewer} on {result.approval.date}")
    for note in result.notes:
        print(f"  note: {note}")
