"""What the trial in `train` chooses between, by their names in metrics/training.json."""

EVERYTHING = "everything"
NO_GENERATED = "no generated audio"
NO_CORPUS = "no corpus"
