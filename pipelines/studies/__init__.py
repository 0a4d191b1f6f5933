"""Running a project under other settings, for ablations and cross-validation."""
