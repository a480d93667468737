"""The child process behind the Slicer panel."""
