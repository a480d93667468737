"""Classifiers and their training: arrays in, scores out."""
