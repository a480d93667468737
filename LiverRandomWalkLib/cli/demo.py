"""liver-random-walk demo"""

from __future__ import annotations

import argparse
import io

from .console import ProgressLines, add_overwrite_argument, print_result

SUMMARY = "Make an abdominal phantom, segment it, and write the mask and a picture."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", default="demo-output", metavar="FOLDER", help="(default: %(default)s)")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> int:
    from ..io.atomic import Output, blank_seal, sealed
    from ..io.images import write_image
    from ..io.paths import resolved
    from ..phantom.abdomen import make_phantom
    from ..report.slices import overview
    from ..workflows.case import segment
    from ..workflows.export import write

    folder, phantom = resolved(args.output), make_phantom()
    write_image(phantom.scan, folder / "phantom.nii.gz", overwrite=args.overwrite)
    write_image(phantom.labels, folder / "phantom-truth.nii.gz", overwrite=args.overwrite)
    result = segment(folder / "phantom.nii.gz", lesions=True, progress=ProgressLines())
    write(result, folder / "phantom-liver.nii.gz", overwrite=args.overwrite)
    picture = io.BytesIO()
    overview(phantom.scan, result.mask).save(picture, "PNG")
    picture.write(blank_seal().encode())  # after the last chunk, where no checksum covers it
    Output(folder / "phantom-overlay.png", overwrite=args.overwrite).write(sealed(picture.getvalue()))
    print_result(result)
    print(f"The phantom, its mask and an overlay are in {args.output}. A phantom says nothing of accuracy on patients.")
    return 0
