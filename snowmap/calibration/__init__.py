"""ROC curves, thresholds, intervals and validation: arrays in, results out."""
