"""One module for each output. pipeline.py calls them in order."""
