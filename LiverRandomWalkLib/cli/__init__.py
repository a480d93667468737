"""The command line: the only package that prints or exits.

A command imports the library only when it runs, so that `--help` is quick, and reads its scan before it imports
the rest, since `read` loads SciPy while it unpacks the file.
"""
