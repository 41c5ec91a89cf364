"""The Python that run.sh keeps for a whole run, so that its steps need not load diarkit each time."""
