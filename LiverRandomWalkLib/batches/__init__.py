"""A cohort, from a folder or a table to masks and one table of results."""
