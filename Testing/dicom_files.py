"""DICOM series made from volumes, with pydicom alone."""

import numpy as np
import pydicom
from pydicom.dataset import FileDataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid

PATIENT = "Müller^Secret"


def write_series(scan, folder, prefix="", **attributes):
    """One file a slice. `attributes` override those of every file."""
    folder.mkdir(parents=True, exist_ok=True)
    grid, series = scan.grid, generate_uid()
    directions = grid.affine[:3, :3] / grid.spacing_mm
    paths = []
    for k, plane in enumerate(scan.voxels):
        meta = FileMetaDataset()
        meta.MediaStorageSOPClassUID, meta.MediaStorageSOPInstanceUID = CTImageStorage, generate_uid()
        meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file = FileDataset("", {}, file_meta=meta, preamble=bytes(128), is_implicit_VR=False)
        file.update(
            {
                "SpecificCharacterSet": "ISO_IR 100",
                "SOPClassUID": CTImageStorage,
                "SOPInstanceUID": meta.MediaStorageSOPInstanceUID,
                "StudyInstanceUID": "1.2.3.4",
                "SeriesInstanceUID": series,
                "FrameOfReferenceUID": "1.2.3.5",
                "PatientName": PATIENT,
                "PatientID": "Secret123",
                "Modality": "CT",
                "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
                "SeriesNumber": 2,
                "AcquisitionNumber": 1,
                "InstanceNumber": k + 1,
                "ImagePositionPatient": [f"{x:.5f}" for x in grid.points(np.array([[k, 0, 0]]))[0]],
                "ImageOrientationPatient": [f"{x:.7f}" for x in (*directions[:, 2], *directions[:, 1])],
                "PixelSpacing": [f"{x:.6f}" for x in grid.spacing_mm[1:]],
                "Rows": plane.shape[0],
                "Columns": plane.shape[1],
                "SamplesPerPixel": 1,
                "PhotometricInterpretation": "MONOCHROME2",
                "BitsAllocated": 16,
                "BitsStored": 16,
                "HighBit": 15,
                "PixelRepresentation": 1,
                "RescaleSlope": 1,
                "RescaleIntercept": -1024,
                "PixelData": (plane + 1024).astype("<i2").tobytes(),
                **attributes,
            }
        )
        paths.append(folder / f"{prefix}{k:03}.dcm")
        pydicom.dcmwrite(paths[-1], file)
    return paths


def rewrite(path, target=None, **attributes):
    file = pydicom.dcmread(path)
    file.update(attributes)
    file.save_as(target or path)


def write_enhanced(scan, folder):
    """One enhanced multi-frame file, with its frames from the head down and its geometry in functional groups."""

    def group(sequence, source, *names):
        entry = pydicom.Dataset()
        entry.update({name: source.get(name) for name in names})
        return {sequence: [entry]}

    paths = write_series(scan, folder)[::-1]
    slices = [pydicom.dcmread(path) for path in paths]
    for path in paths:
        path.unlink()
    frames, shared, file = [pydicom.Dataset() for _ in slices], pydicom.Dataset(), slices[0]
    for frame, source in zip(frames, slices):
        frame.update(group("PlanePositionSequence", source, "ImagePositionPatient"))
        frame.update(group("PixelValueTransformationSequence", source, "RescaleSlope", "RescaleIntercept"))
    shared.update(group("PlaneOrientationSequence", file, "ImageOrientationPatient"))
    shared.update(group("PixelMeasuresSequence", file, "PixelSpacing"))
    file.PixelData, file.NumberOfFrames = b"".join(source.PixelData for source in slices), len(slices)
    file.SOPClassUID = file.file_meta.MediaStorageSOPClassUID = pydicom.uid.EnhancedCTImageStorage
    file.PerFrameFunctionalGroupsSequence, file.SharedFunctionalGroupsSequence = frames, [shared]
    del file.ImagePositionPatient, file.ImageOrientationPatient, file.PixelSpacing
    del file.RescaleSlope, file.RescaleIntercept
    file.save_as(folder / "enhanced.dcm")
    return folder / "enhanced.dcm"
