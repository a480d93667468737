"""Every figure in the docs comes from `python -m benchmarks`."""
