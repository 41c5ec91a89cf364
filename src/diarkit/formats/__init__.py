"""NIST's label files."""
