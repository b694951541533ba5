"""`snowmap label`: from a folder of photos to labels.csv. It never reads NDSI or a map."""
