"""Training of a model's `network/`. Only gradient descent needs torch."""
