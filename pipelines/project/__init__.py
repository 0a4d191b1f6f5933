"""A DVC project: its stage graph, its stamps, where its data is, and running a stage."""
