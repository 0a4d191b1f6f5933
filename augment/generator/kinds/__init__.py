"""A module for each kind of generator. `registry.py`, one level up, lists them."""
