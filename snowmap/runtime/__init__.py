"""The output folder, its journal, and running tasks. Nothing here knows about snow."""
