"""Cameras, labels and their join to NDSI. Nothing here knows a threshold."""
