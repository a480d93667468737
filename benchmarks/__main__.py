"""python -m benchmarks NAME... --data FOLDER"""

from __future__ import annotations

import argparse
import importlib
import os
from pathlib import Path

NAMES = (
    "accuracy",
    "ablation",
    "robustness",
    "editing",
    "lesions",
    "segments",
    "veins",
    "methods",
    "peers",
    "speed",
    "cohort",
)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the product, and print Markdown tables.")
    parser.add_argument("names", nargs="+", choices=NAMES)
    data = os.environ.get("LIVER_RANDOM_WALK_DATA")
    parser.add_argument("--data", type=Path, default=data, required=not data, help="the folder of real scans")
    parser.add_argument(
        "--output", type=Path, default="benchmark-output", help="for tables and overlays; not for committing"
    )
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        text = importlib.import_module(f"benchmarks.{name}").run(args.data.absolute(), args.output.absolute())
        (args.output / f"{name}.md").write_text(text, encoding="utf-8")
        print(f"## {name}\n\n{text}", flush=True)


if __name__ == "__main__":
    main()
