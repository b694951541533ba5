"""Finding, checking, reading and writing rasters. Nothing here knows a threshold."""
