"""The detector: features, models, training, decoding and metrics."""
