"""What is up to date, the store, and running tasks. Nothing here knows about snow."""
