"""Hearing and correcting what a detector finds: candidates, the order to ask in, the answers and the page."""
