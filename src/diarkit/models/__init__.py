"""The trained models: their parts, their files and their identities."""
