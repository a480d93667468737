"""Figures from masks: overlap, distances, volumes, and whether to trust them."""
