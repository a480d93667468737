"""Training a model from a table of scans and labels."""
