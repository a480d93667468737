"""One case from end to end: reading, segmenting, planning and writing."""
