"""The child process behind the Slicer panel and local batches."""
