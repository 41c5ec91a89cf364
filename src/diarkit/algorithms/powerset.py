"""Speech and overlap from a model that names up to three local speakers a frame (Plaquet and Bredin, 2023)."""

from collections.abc import Callable

import numpy as np

from diarkit.algorithms.chunks import Chunker, Rows
from diarkit.arrays import Array

SAMPLE_RATE = 16000
WINDOW = 10 * SAMPLE_RATE  # what the model was trained on
WINDOWS_AT_ONCE = 4  # A batch fills its recurrent layers' matrix products better.
FIRST_CENTRE, FRAME_SHIFT = 495, 270  # samples
ROW = SAMPLE_RATE // 25
SPEAKERS = np.array([0, 1, 1, 1, 2, 2, 2])  # in each class: nobody; A, B, C; AB, AC, BC
LEAST_PROBABILITY = 1e-6


def frames_in(samples: int) -> int:
    return (samples - 2 * FIRST_CENTRE - 1) // FRAME_SHIFT + 1


class Segmenter:
    """Runs the model on a signal that arrives in pieces. Overlapping windows would cost more and gain nothing."""

    def __init__(self, log_probabilities: Callable[[Array], Array]) -> None:
        self.log_probabilities, self.rows = log_probabilities, Rows(2)
        self.chunks = Chunker(WINDOWS_AT_ONCE * WINDOW, WINDOW, self._rows_of, self.rows.append)

    def push(self, samples: Array) -> None:
        self.chunks.push(samples)

    def finish(self) -> Array:
        """Rows of 40 ms with the logits of speech and of overlap."""
        self.chunks.finish()
        return self.rows.matrix()

    def _rows_of(self, samples: Array, own: slice) -> Array:
        rest = (own.stop - own.start) % WINDOW
        parts = [self._logits(samples[own.start : own.stop - rest].reshape(-1, WINDOW))]
        if rest:  # The last window reaches back for context.
            window = np.pad(samples, (0, -rest % ROW), "edge")[-WINDOW:]
            padded = np.pad(window, (0, max(SAMPLE_RATE - len(window), 0)), "symmetric")
            parts.append(self._logits(padded[None])[: len(window) // ROW][-rest // ROW :])
        return np.concatenate(parts)

    def _logits(self, windows: Array) -> Array:
        centres = ROW * (np.arange(windows.shape[1] // ROW) + 0.5)
        chances = np.zeros((len(windows), 2, len(centres)))
        # The model levels its input too, but not when that is very quiet.
        centred = windows - windows.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
        levels = centred.std(axis=1, keepdims=True)
        if len(audible := np.flatnonzero(levels)):
            for index, logs in zip(audible, self.log_probabilities(centred[audible] / levels[audible]), strict=True):
                times = FIRST_CENTRE + FRAME_SHIFT * np.arange(len(logs))
                chances[index] = [np.interp(centres, times, np.exp(logs) @ (least <= SPEAKERS)) for least in (1, 2)]
        chances = chances.mT.reshape(-1, 2).clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(chances / (1 - chances))
