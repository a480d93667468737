"""Figures from masks: volumes, resections and distances."""
