"""DICOM: CT series in, and segmentations and structure sets both ways."""
