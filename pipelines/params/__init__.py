"""The schema of params.yaml, and the file itself."""
