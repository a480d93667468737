"""Where the voxels of NRRD and MetaImage files are kept, and whether they are all there."""

from __future__ import annotations

import math
import re
import zlib
from pathlib import Path

import SimpleITK as sitk

from . import itk

_HEADER_BYTES = 1 << 16
_DATA_FILE = re.compile(rb"^(?:ElementDataFile *=|data ?file *:) *(.*?) *\r?\n", re.MULTILINE)


def data_file(path: Path) -> tuple[Path, int]:
    """The file that holds a header's voxels and, for MetaImage, where in it they start."""
    with path.open("rb") as stream:
        found = _DATA_FILE.search(stream.read(_HEADER_BYTES))
    if found is None or found[1].upper() == b"LOCAL":
        return path, found.end() if found else 0
    return path.parent / found[1].decode(errors="replace"), 0


def check_metaimage(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK reads cut-off and corrupt MetaImage data without an error, so count the bytes first."""
    with path.open("rb") as stream:
        compressed = re.search(rb"^CompressedData *= *True", stream.read(_HEADER_BYTES), re.MULTILINE | re.IGNORECASE)
    expected = math.prod(reader.GetSize()) * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    data, start = data_file(path)
    if not data.is_file():
        raise itk.damaged()
    whole = data.stat().st_size - start >= expected
    if compressed:
        inflater, found = zlib.decompressobj(zlib.MAX_WBITS | 32), 0
        with data.open("rb") as stream:
            stream.seek(start)
            try:
                while found <= expected and (chunk := stream.read(1 << 16)):
                    found += len(inflater.decompress(chunk))
            except zlib.error as error:
                raise itk.damaged() from error
        whole = inflater.eof and found == expected
    if not whole:
        raise itk.damaged()
