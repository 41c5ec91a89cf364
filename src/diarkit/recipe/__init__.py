"""What the shell recipe calls: experiment folders, stamps, and the jobs that run a stage.

Where there is no resident (see diarkit.resident), every step starts this package twice. So the planner imports
little: no NumPy, no YAML, and not even `logging` or `dataclasses`.
"""
