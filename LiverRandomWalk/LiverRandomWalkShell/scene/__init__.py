"""MRML nodes to and from the library's types."""
