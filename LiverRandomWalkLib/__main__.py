"""Runs as `python -m LiverRandomWalkLib`, and without installation as `PythonSlicer path/to/LiverRandomWalkLib`."""

import os
import sys

if __name__ == "__main__":
    if not __package__:
        sys.path[0] = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    from LiverRandomWalkLib.cli.main import main

    sys.exit(main())
