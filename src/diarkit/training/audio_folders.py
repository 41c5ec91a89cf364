"""The audio that training takes beside its speakers: noise, measured rooms, and conversations without labels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from diarkit.arrays import Array
from diarkit.audio.reader import read_mono
from diarkit.corpora.fixed_copy import sources_in
from diarkit.errors import DiarkitError
from diarkit.training.voices import RATE


def read_folder(folder: Path, channel: int | None = None) -> Iterator[Array]:
    """Each recording's samples, in the order of their ids."""
    for _, source in sorted(sources_in(folder, quiet=True).items()):
        if not np.any(samples := read_mono(source, RATE, channel)):
            raise DiarkitError(f"{source}: holds only silence")
        yield samples
