"""The same person across recordings: known voices by name, and the speaker index."""
