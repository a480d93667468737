"""The segmentation methods. Each file reads as its recipe."""
