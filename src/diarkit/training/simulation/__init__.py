"""Rooms, noise, music and conversations, made from the training voices."""
