"""A model's `network/`: the speaker network, the detector on top of it, and the x-vectors' PLDA."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from diarkit.algorithms import network
from diarkit.algorithms.plda import Backend
from diarkit.arrays import Array
from diarkit.models.embeddings import Embedder, identity_of
from diarkit.models.model import Model
from diarkit.models.storage import flatten, load_part, part_files

NAME = "network"


@dataclass(frozen=True)
class NetworkPart:
    weights: dict[str, Array]
    backend: Backend

    def __post_init__(self) -> None:
        """Try the layers, so that missing or misshapen ones fail while the file's name is at hand."""
        _, moments = network.listen(np.ones((1, network.FILTERBANK.bands), np.float32), self.weights)
        self.backend.project(network.embed(moments, self.weights))

    @classmethod
    def files(cls, model: Model) -> list[Path]:
        return part_files(model.folder_of(NAME))

    @classmethod
    def load(cls, model: Model) -> Self:
        return load_part(cls, model.folder_of(NAME), network.FILTERBANK)

    @cached_property
    def embedder(self) -> Embedder:
        arrays = {name: array for name, array in self.weights.items() if not name.startswith("detector.")}
        return Embedder(identity_of(NAME, arrays | flatten(self.backend)), self.backend)
