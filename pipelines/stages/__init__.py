"""One module for each DVC stage. Each has `run(params, scratch)` and works in the current folder."""
