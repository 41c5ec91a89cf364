"""All stages in one process: the Python API, which the command uses too."""
