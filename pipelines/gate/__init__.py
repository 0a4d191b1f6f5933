"""The gate: metrics against a baseline."""
