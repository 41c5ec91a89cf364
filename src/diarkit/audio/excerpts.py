"""Chosen stretches of a recording, cut out while it is decoded."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from diarkit.arrays import FRAME_RATE, Array, Spans
from diarkit.audio.reader import Audio
from diarkit.audio.resampling import Resampler


def excerpts(audio: Audio, channel: int | None, sample_rate: int, spans: Spans) -> Iterator[Array]:
    """Yield the samples of each span of frames. The spans are in order of their starts."""
    blocks = map(Resampler(audio.sample_rate, sample_rate), chain(audio.mono_blocks(channel), [None]))
    held, position = np.zeros(0, np.float32), 0  # the place of the first sample held
    for start, end in (spans * (sample_rate // FRAME_RATE)).tolist():
        while position + len(held) < end and (block := next(blocks, None)) is not None:
            passed = min(start - position, len(held))
            held, position = np.concatenate([held[passed:], block]), position + passed
        yield held[start - position : end - position].copy()
