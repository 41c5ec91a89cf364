"""Speech and overlap from a model that names up to three local speakers a frame (Plaquet and Bredin, 2023)."""

from collections.abc import Callable

import numpy as np

from diarkit.arrays import Array

SAMPLE_RATE = 16000
WINDOW = 10 * SAMPLE_RATE  # what the model was trained on
FIRST_CENTRE, FRAME_SHIFT = 495, 270  # samples
ROW = SAMPLE_RATE // 25
SPEAKERS = np.array([0, 1, 1, 1, 2, 2, 2])  # in each class: nobody; A, B, C; AB, AC, BC
LEAST_PROBABILITY = 1e-6


def frames_in(samples: int) -> int:
    return (samples - 2 * FIRST_CENTRE - 1) // FRAME_SHIFT + 1


class Segmenter:
    """Runs the model on a signal that arrives in pieces. Overlapping windows would cost more and gain nothing."""

    def __init__(self, log_probabilities: Callable[[Array], Array]) -> None:
        self.log_probabilities = log_probabilities
        self.last = self.waiting = np.zeros(0, np.float32)
        self.rows = [np.zeros((0, 2), np.float32)]

    def push(self, samples: Array) -> None:
        self.waiting = np.concatenate([self.waiting, samples])
        while len(self.waiting) >= WINDOW:
            self.last, self.waiting = self.waiting[:WINDOW], self.waiting[WINDOW:]
            self.rows.append(self._logits(self.last))

    def finish(self) -> Array:
        """Rows of 40 ms with the logits of speech and of overlap. The last window reaches back for context."""
        if rows := -(-len(self.waiting) // ROW):
            window = np.concatenate([self.last, np.pad(self.waiting, (0, rows * ROW - len(self.waiting)), "edge")])
            padded = np.pad(window[-WINDOW:], (0, max(SAMPLE_RATE - len(window), 0)), "symmetric")
            self.rows.append(self._logits(padded)[: len(window) // ROW][-rows:])
        return np.concatenate(self.rows)

    def _logits(self, window: Array) -> Array:
        centres, level = ROW * (np.arange(len(window) // ROW) + 0.5), window.std(dtype=np.float64)
        chances = np.zeros((2, len(centres)))
        if level:  # The model levels its input too, but not when that is very quiet.
            classes = np.exp(self.log_probabilities((window - window.mean()) / level))
            times = FIRST_CENTRE + FRAME_SHIFT * np.arange(len(classes))
            chances[:] = [np.interp(centres, times, classes @ (least <= SPEAKERS)) for least in (1, 2)]
        chances = chances.T.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return np.log(chances / (1 - chances)).astype(np.float32)
