"""The stages, what is up to date, and running tasks."""
