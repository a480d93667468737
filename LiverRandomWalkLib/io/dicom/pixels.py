"""The stored values of a DICOM image."""

from __future__ import annotations

import numpy as np
import pydicom

from ...core.errors import InputError
from ...core.formats import File
from .. import itk
from ..atomic import scratch_folder
from .headers import PARSING_ERRORS, opened

#: All that a decoder is shown. Given more, ITK would rescale, invert MONOCHROME1 and refuse a spacing of 0.
_PIXEL_TAGS = (
    *("SOPInstanceUID", "SamplesPerPixel", "NumberOfFrames", "Rows", "Columns"),
    *("BitsAllocated", "BitsStored", "HighBit", "PixelRepresentation", "PixelData"),
)


def stored_values(file: File) -> np.ndarray:
    """An array of frames, rows and columns, before any rescale."""
    syntax = pydicom.uid.ImplicitVRLittleEndian
    try:
        with opened(file) as stream:
            image = pydicom.dcmread(stream, specific_tags=list(_PIXEL_TAGS), force=True)
            syntax = image.file_meta.TransferSyntaxUID = image.file_meta.get("TransferSyntaxUID", syntax)
            image.PhotometricInterpretation = "MONOCHROME2"
            values = _decompressed(image) if syntax.is_compressed else image.pixel_array
        values = values.reshape(-1, image.Rows, image.Columns)
        unused_bits = image.BitsAllocated - image.BitsStored  # they may hold an overlay, or lack the sign
        return (values << unused_bits) >> unused_bits if unused_bits else values
    except (InputError, *PARSING_ERRORS) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"The pixels of a slice cannot be read: {error.strerror}.") from error
        raise InputError(
            f"The pixels of a slice cannot be decoded (transfer syntax: {syntax.name}). Export the series uncompressed."
        ) from error


def _decompressed(image: pydicom.FileDataset) -> np.ndarray:
    """Of what Slicer bundles only ITK decodes every common syntax, and it reads only files."""
    image.SOPClassUID = pydicom.uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    image.file_meta.MediaStorageSOPClassUID = image.SOPClassUID
    with scratch_folder() as folder:
        image.save_as(folder / "pixels.dcm")
        with itk.opened(folder / "pixels.dcm", "GDCM") as reader:
            return itk.voxels_of(reader.Execute())
