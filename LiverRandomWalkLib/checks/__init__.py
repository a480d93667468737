"""Reasons to review a result. docs/accuracy.md lists them, and tells how often each side of a limit errs."""
