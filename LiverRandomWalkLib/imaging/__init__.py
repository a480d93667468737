"""Resampling, filters, morphology and meshes. They know nothing of livers."""
