"""The bank: isolated events and backgrounds, cut from the training data."""
