"""Binary STL."""

from __future__ import annotations

import numpy as np

from ..imaging.mesh import Mesh
from .atomic import blank_seal, sealed

_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def encode_stl(mesh: Mesh, description: str, corrected: bool) -> bytes:
    """Slicer reads the patient frame from `SPACE=LPS` in the header."""
    facets = np.zeros(len(mesh.triangles), _FACET)
    facets["corners"] = mesh.points.take(mesh.triangles, axis=0)
    facets["normal"] = mesh.facets / np.maximum(np.linalg.norm(mesh.facets, axis=1, keepdims=True), 1e-20)
    header = f"{description[:44]}. SPACE=LPS {blank_seal(corrected)}".encode("ascii", "replace").ljust(80)
    return sealed(b"".join([header, len(facets).to_bytes(4, "little"), facets.data]))
