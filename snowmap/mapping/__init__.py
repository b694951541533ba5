"""Classes, filled gaps, seasons and areas: arrays in, arrays out."""
