"""The audio that training takes beside its speakers: noise, measured rooms, and conversations without labels."""

import gc
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np

from diarkit.arrays import Array
from diarkit.audio.reader import read_mono
from diarkit.corpora.fixed_copy import sources_in
from diarkit.errors import DiarkitError
from diarkit.training.voices import RATE

FILES_A_COLLECTION = 50

Item = TypeVar("Item")


def collecting(files: Iterable[Item]) -> Iterator[Item]:
    """PyAV's resamplers lie in reference cycles and hold megabytes each, which Python alone frees too rarely."""
    for count, file in enumerate(files, 1):
        yield file
        if count % FILES_A_COLLECTION == 0:
            gc.collect()


def read_folder(folder: Path, channel: int | None = None) -> Iterator[Array]:
    """Each recording's samples, in the order of their ids."""
    for _, source in collecting(sorted(sources_in(folder, quiet=True).items())):
        if not np.any(samples := read_mono(source, RATE, channel)):
            raise DiarkitError(f"{source}: holds only silence")
        yield samples
