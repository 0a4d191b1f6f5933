"""The contract on disk (audio, labels, splits, the mel transform), and what both sides of it share."""
