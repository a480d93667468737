"""Lesion candidates inside a liver. They are no diagnosis."""
