"""What ITK does not tell of NRRD and MetaImage files: what the header leaves out, and whether the voxels are whole."""

from __future__ import annotations

import os
import re
import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from . import itk

NO_ORIENTATION = "The header gives no orientation, so the axes were taken as LPS. Check left, right and spacing."
_MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "um": 0.001, "µm": 0.001, "micron": 0.001, "": 1.0, "?": 1.0}
_SPACING_FIELDS = {"spacedirections", "spacings", "elementspacing", "elementsize"}
_ORIENTATION_FIELDS = {"spacedirections", "transformmatrix", "rotation", "orientation"}
_MAX_HEADER_BYTES = 1 << 24


@dataclass(frozen=True)
class TextHeader:
    fields: dict[str, str]  # by name in lower case, without spaces
    data_files: list[Path]
    data_start: int  # where the voxels start, if they follow the header in its own file

    @classmethod
    def of(cls, path: Path) -> TextHeader:
        fields = {}
        with path.open("rb") as stream:
            while stream.tell() < _MAX_HEADER_BYTES and (line := stream.readline(_MAX_HEADER_BYTES).strip()):
                name, value = [*re.split(r"\s*[:=]\s*", os.fsdecode(line), maxsplit=1), ""][:2]
                name = name.lower().replace(" ", "")
                fields[name] = value
                if name == "elementdatafile" or (name == "datafile" and value.startswith("LIST")):
                    break
            data = fields.get("elementdatafile") or fields.get("datafile") or "LOCAL"
            if data.upper() == "LOCAL":
                return cls(fields, [path], stream.tell())
            names = [data]
            if data.startswith("LIST"):
                names = [os.fsdecode(line.strip()) for line in stream.readlines(_MAX_HEADER_BYTES) if line.strip()]
            elif numbered := re.fullmatch(r"([^%]*%\d*d[^%]*?) +(\d{1,5}) +(\d{1,5})(?: +(-?[1-9]\d*))?( +\d)?", data):
                first, last, step = int(numbered[2]), int(numbered[3]), int(numbered[4] or 1)
                names = [numbered[1] % number for number in range(first, last + np.sign(step), step)]
        return cls(fields, [path.parent / name for name in names], 0)

    def in_millimetres(self, grid: Grid) -> Grid:
        """The grid that ITK read, which takes every unit as a millimetre and a missing spacing as 1."""
        spacings = [self.fields[name] for name in _SPACING_FIELDS if name in self.fields]
        if not any(len(re.findall(r"[\d.]+", text)) >= 3 for text in spacings):
            raise InputError("The header gives no voxel size, so no volume can be measured. Export the image again.")
        text = self.fields.get("spaceunits") or self.fields.get("units") or self.fields.get("distanceunits", "")
        units = set(text.lower().replace('"', " ").split()) or {""}
        if len(units) > 1 or not units <= set(_MM_PER_UNIT):
            raise InputError(f"The header's units ({text}) are not one unit of length. Export the image in mm.")
        return replace(grid, affine=np.diag([_MM_PER_UNIT[units.pop()]] * 3 + [1.0]) @ grid.affine)

    @property
    def doubts(self) -> tuple[str, ...]:
        return () if _ORIENTATION_FIELDS & set(self.fields) else (NO_ORIENTATION,)

    def stored_bytes(self) -> int:
        if not all(file.is_file() for file in self.data_files):
            raise InputError("The header names a file of voxels that is not there. Keep them together.")
        return sum(file.stat().st_size - self.data_start for file in self.data_files)

    def check_whole(self, expected_bytes: int) -> None:
        """Raise `InputError` unless the voxels unpack to at least so many bytes. It needs next to no memory."""
        found = self.stored_bytes()
        if self.fields.get("encoding", "").startswith("gz") or self.fields.get("compresseddata", "").lower() == "true":
            found = sum(self._unpacked_bytes(file, expected_bytes) for file in self.data_files)
        if found < expected_bytes:
            raise itk.damaged()

    def _unpacked_bytes(self, file: Path, expected_bytes: int) -> int:
        inflater, found = zlib.decompressobj(zlib.MAX_WBITS | 32), 0
        with file.open("rb") as stream:
            stream.seek(self.data_start)
            try:
                while found <= 2 * expected_bytes and (chunk := stream.read(1 << 14)):
                    found += len(inflater.decompress(chunk))
            except zlib.error as error:
                raise itk.damaged() from error
        return found if inflater.eof else 0
