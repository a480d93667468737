"""Everything that the panel does, without the panel."""
