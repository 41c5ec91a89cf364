"""Adapting a trained model to a few conversations. None of it needs torch."""
