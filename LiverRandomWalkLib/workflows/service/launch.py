"""How to start the service, wherever the library lies."""

from __future__ import annotations

from pathlib import Path

#: For any Python interpreter.
SERVE_ARGUMENTS = ("-u", str(Path(__file__).absolute().parents[2]), "serve")
