"""Settings, the command line and the DVC stages."""
