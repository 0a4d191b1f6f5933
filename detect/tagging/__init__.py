"""Tags for whole clips, from AudioSet's embeddings or from audio."""
