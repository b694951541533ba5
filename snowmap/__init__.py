"""Binary snow maps from MODIS and VIIRS NDSI, with a threshold calibrated on camera traps."""

__version__ = "0.1.0"
