"""Scores of detections against a reference. Counts come first, and metrics are derived from them."""
