"""Are these two voices one person? The log-odds are a weighted sum of a few named terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diarkit.algorithms.plda import unit_length
from diarkit.arrays import Array

ENOUGH = 30  # seconds; more speech says no more of a voice, since its mood and its microphone vary too
LEAST = 0.1
LEAST_GAP = 0.1  # Only a recording that repeats itself comes closer.
USUAL_STRENGTH = 13
UNKNOWN = np.array(np.nan)


class Voices(NamedTuple):
    """Descriptions of clusters, a row each."""

    vectors: Array
    seconds: Array  # of speech that says something of the voice
    shares: Array  # of the talk, in the parts of the recording where the cluster occurs
    # The rest is from the speaker network's features, pooled over all of a cluster, if they are at hand.
    pooled: Array = UNKNOWN  # the x-vector, which is steadier than the mean of the segments' own
    means: Array = UNKNOWN  # of the features, scaled to unit length
    deviations: Array = UNKNOWN  # likewise
    strengths: Array = UNKNOWN  # the length of the two together, before that scaling

    @property
    def columns(self) -> list[Array]:
        return [column for column in self if column.ndim]

    def take(self, rows: Array) -> "Voices":
        return Voices(*(column[rows] for column in self.columns))


def _shortness(left: Voices, right: Voices) -> Array:
    """The log of the noise in the two vectors, over that of two long clusters."""
    return np.log((ENOUGH / left.seconds.clip(LEAST, ENOUGH) + ENOUGH / right.seconds.clip(LEAST, ENOUGH)) / 2)


def _strength(left: Voices, right: Voices) -> Array:
    return np.log(np.minimum(left.strengths, right.strengths) / USUAL_STRENGTH)


def _log_gap(left: Array, right: Array) -> Array:
    """The log of the distance between vectors of unit length."""
    return np.log((2 - 2 * np.einsum("...i,...i", left, right)).clip(LEAST_GAP**2)) / 2


Term = Callable[[Voices, Voices], Array]

POOLED_TERMS: dict[str, Term] = {
    "pooled_distance": lambda left, right: np.linalg.norm(left.pooled - right.pooled, axis=-1),
    # Distant, noisy or murmured speech stirs the network little, and its x-vector strays from the person's own.
    "strength": _strength,
    "short_strength": lambda left, right: _strength(left, right) * _shortness(left, right),
    # At one distance, features that differ in their means, but vary alike, are one person who sounds different.
    "mean_gap": lambda left, right: _log_gap(left.means, right.means),
    "deviation_gap": lambda left, right: _log_gap(left.deviations, right.deviations),
}
TERMS: dict[str, Term] = {
    "bias": lambda left, right: np.ones_like(left.seconds + right.seconds),
    "cosine": lambda left, right: (unit_length(left.vectors) * unit_length(right.vectors)).sum(axis=-1),
    # What the room and the line add to both voices cancels in their difference, but makes any cosine high.
    "distance": lambda left, right: np.linalg.norm(left.vectors - right.vectors, axis=-1),
    "shortness": _shortness,
    # A small part of the talk is often someone's laughter or murmurs. A large part seldom is.
    "prominence": lambda left, right: np.sqrt(np.minimum(left.shares, right.shares)),
    **POOLED_TERMS,
}


@dataclass(frozen=True)
class Scorer:
    weights: Mapping[str, float]

    @property
    def needs_pooled(self) -> bool:
        return not POOLED_TERMS.keys().isdisjoint(self.weights)

    def terms(self, left: Voices, right: Voices) -> Array:
        return np.stack([TERMS[name](left, right) for name in self.weights], axis=-1)

    def __call__(self, left: Voices, right: Voices) -> Array:
        """Row by row."""
        return self.terms(left, right) @ np.array(list(self.weights.values()))

    def __str__(self) -> str:
        return " ".join(f"{name}={weight:.2f}" for name, weight in self.weights.items())
