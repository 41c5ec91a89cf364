"""What the shell recipe calls: experiment folders, stamps, and the jobs that run a stage.

Every step starts this package twice, so it imports little: no NumPy, no YAML, and not even `logging` or `dataclasses`.
"""
