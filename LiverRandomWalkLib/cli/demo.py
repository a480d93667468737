"""liver-random-walk demo"""

from __future__ import annotations

import argparse
from pathlib import Path

from .console import ProgressLines, print_result

SUMMARY = "Make an abdominal phantom, segment it, and write the mask and a picture."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="demo-output", metavar="FOLDER", help="(default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    from ..io.atomic import replacing
    from ..io.images import write_image
    from ..phantom.abdomen import make_phantom
    from ..report.slices import overview
    from ..workflows.case import segment
    from ..workflows.export import write

    folder, phantom = Path(args.output), make_phantom()
    for name, volume in (("phantom.nii.gz", phantom.scan), ("phantom-truth.nii.gz", phantom.labels)):
        with replacing(folder / name) as partial:
            write_image(volume, partial, {})
    result = segment(folder / "phantom.nii.gz", lesions=True, progress=ProgressLines())
    write(result, folder / "phantom-liver.nii.gz")
    with replacing(folder / "phantom-overlay.png") as partial:
        overview(phantom.scan, result.mask).save(partial)
    print_result(result)
    print(f"The phantom, its mask and an overlay are in {folder}. A phantom says nothing of accuracy on patients.")
    return 0
