"""The commands. The command line and the Python API both call these."""
