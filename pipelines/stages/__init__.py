"""One module for each DVC stage. Each has `run(params)` and works in the current folder."""
