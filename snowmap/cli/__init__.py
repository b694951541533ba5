"""The command line. It parses and prints, and imports the rest only once a command runs."""

from snowmap.cli.app import app

__all__ = ["app", "main"]


def main() -> None:
    app(prog_name="snowmap")
