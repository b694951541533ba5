"""The command line. It parses and prints, and imports the rest only once a command runs."""

import atexit
import gc

from snowmap.cli.app import app

__all__ = ["app", "main"]


def main() -> None:
    # Imports and records are many small objects that live on, so frequent scans find nothing.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # nor need they be scanned on the way out
    app(prog_name="snowmap")
