"""A module for each command, which is also its Python function."""
