"""Label formats, and the reader that joins them with audio."""
