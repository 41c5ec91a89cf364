"""Comparison of turns with a reference."""

from diarkit.scoring.figures import Protocol, Score
from diarkit.scoring.matching import score_corpus
from diarkit.scoring.recording import score_recording

__all__ = ["Protocol", "Score", "score_corpus", "score_recording"]
