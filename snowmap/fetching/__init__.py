"""HTTP and NASA Earthdata."""
