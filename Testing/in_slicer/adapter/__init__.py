"""Stand-ins for the Slicer application, on slicer-core and PySide6."""
