"""DICOM objects that refer to the source series."""
