"""From a little labelled audio to a large corpus: bank, generator and mixer."""
