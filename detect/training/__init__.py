"""Training a detector: its data, batches, losses and thresholds."""
