"""How much each segment counts, and towards which cluster."""

import numpy as np

from diarkit.algorithms import spans
from diarkit.arrays import FRAME_RATE, Array
from diarkit.config.kinds import Number
from diarkit.config.settings import Settings
from diarkit.stages.method import Products

OVERLAP_WEIGHT = 0.2  # Two voices at once say little of either, and would form a cluster of their own.
USUAL_SPEECH = {"speakers.usual_speech": Number(1, 10**6)}


def seconds_of(recording: Products) -> Array:
    segments = spans.share_out(recording["segments"])
    frames = spans.lengths(segments).clip(1).astype(np.float32)
    if "overlap" in recording:
        frames -= (1 - OVERLAP_WEIGHT) * spans.covered(segments, spans.bridge(recording["overlap"]))
    return frames / np.float32(FRAME_RATE)


def excess_length(seconds: Array, settings: Settings) -> float:
    """How many times the usual speech this is. With hours of evidence, every mood would pass for a speaker."""
    return max(1.0, float(seconds.sum()) / settings["speakers.usual_speech"])


def one_hot(labels: Array) -> Array:
    return (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)


def posteriors_of(recording: Products) -> Array:
    return recording["posteriors"] if "posteriors" in recording else one_hot(recording["labels"])
