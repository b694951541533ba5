"""A region's days of NDSI, wherever they lie. A frozen map is one more source."""
