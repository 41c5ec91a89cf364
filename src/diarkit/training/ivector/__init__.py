"""Training of a model's `ivector/`."""
