"""Finding the structures that lie in and beside the liver."""
