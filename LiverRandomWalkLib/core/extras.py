"""Optional packages."""

from __future__ import annotations

import importlib.util

from .errors import MissingExtraError


def require(extra: str, feature: str, *modules: str, remedy: str = "") -> None:
    """Raise `MissingExtraError`, naming the feature, unless the modules can be imported."""
    missing = [module for module in modules if importlib.util.find_spec(module) is None]
    if missing:
        install = f'In the LiverRandomWalk folder, run: pip install ".[{extra}]".'
        raise MissingExtraError(f"{feature} needs {' and '.join(missing)}. {install} {remedy}".strip())
