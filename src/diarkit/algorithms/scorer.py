"""Are these two voices one person? The log-odds are a weighted sum of a few named terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diarkit.algorithms.plda import unit_length
from diarkit.arrays import Array

ENOUGH = 30  # seconds; more speech says no more of a voice, since its mood and its microphone vary too
LEAST = 0.1


class Voices(NamedTuple):
    """Descriptions of clusters, a row each."""

    vectors: Array
    seconds: Array  # of speech that says something of the voice
    shares: Array  # of the talk, in the parts of the recording where the cluster occurs

    def take(self, rows: Array) -> "Voices":
        return Voices(*(column[rows] for column in self))


def _shortness(left: Voices, right: Voices) -> Array:
    """The log of the noise in the two vectors, over that of two long clusters."""
    return np.log((ENOUGH / left.seconds.clip(LEAST, ENOUGH) + ENOUGH / right.seconds.clip(LEAST, ENOUGH)) / 2)


TERMS: dict[str, Callable[[Voices, Voices], Array]] = {
    "bias": lambda left, right: np.ones_like(left.seconds + right.seconds),
    "cosine": lambda left, right: (unit_length(left.vectors) * unit_length(right.vectors)).sum(axis=-1),
    # What the room and the line add to both voices cancels in their difference, but makes any cosine high.
    "distance": lambda left, right: np.linalg.norm(left.vectors - right.vectors, axis=-1),
    "shortness": _shortness,
    # A small part of the talk is often someone's laughter or murmurs. A large part seldom is.
    "prominence": lambda left, right: np.sqrt(np.minimum(left.shares, right.shares)),
}


@dataclass(frozen=True)
class Scorer:
    weights: Mapping[str, float]

    def terms(self, left: Voices, right: Voices) -> Array:
        return np.stack([TERMS[name](left, right) for name in self.weights], axis=-1)

    def __call__(self, left: Voices, right: Voices) -> Array:
        """Row by row."""
        return self.terms(left, right) @ np.array(list(self.weights.values()))

    def __str__(self) -> str:
        return " ".join(f"{name}={weight:.2f}" for name, weight in self.weights.items())
