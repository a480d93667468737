"""Whole jobs, which join reading, computing and writing."""
