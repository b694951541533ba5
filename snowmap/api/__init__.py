"""The Python API. `snowmap` itself exports all of it."""
