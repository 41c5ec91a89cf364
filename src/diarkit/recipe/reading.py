"""A job's inputs: Kaldi tables and archives in, each recording's products out."""

from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from diarkit.algorithms.plda import unit_length
from diarkit.arrays import FRAME_RATE, Array, Spans
from diarkit.corpora.corpus import read_corpus
from diarkit.errors import DiarkitError
from diarkit.files.text import parse_seconds
from diarkit.kaldi import archive
from diarkit.kaldi.datadir import parse_segment, parse_word, read_entries, read_table
from diarkit.recipe.products import PREPARED, WRITES, is_supplied

NamedSpans = tuple[list[str], Spans]


def read_lengths(path: Path) -> dict[str, int]:
    return read_table(path, lambda text, place: int(parse_seconds(text, place)))


def _numbered(labels: list[str]) -> Array:
    """Number labels from 0. 10 must follow 9, as it does among the posteriors' columns."""
    return np.unique(np.char.rjust(labels, max(map(len, labels))), return_inverse=True)[1]


class Reader:
    """Reads every table once, and a recording's matrices when it is asked for."""

    def __init__(self, files: Mapping[str, Path], wanted: Collection[str], recordings: Collection[str]) -> None:
        self.files, self.recordings = files, set(recordings)
        self.wanted = [product for product in wanted if product in files and product not in WRITES[PREPARED]]
        self.corpus = read_corpus(files["audio"].parent, is_data_dir=True)
        self.speech_is_supplied = any(is_supplied(files[name]) for name in ("speech", "segments") if name in files)
        self.lengths = read_lengths(files["frames"]) if "frames" in files else {}
        self.spans = {
            name: self._read_spans(files[name]) for name in ("speech", "overlap", "segments") if name in self.wanted
        }
        self.labels = read_table(files["labels"], parse_word) if "labels" in self.wanted else {}
        self.indexes = {name: archive.read_index(files[name]) for name in self.wanted if files[name].suffix == ".scp"}

    def segment_ids(self, recording: str) -> list[str]:
        return self.spans["segments"][recording][0] if "segments" in self.spans else []

    def products(self, recording: str) -> dict[str, Any]:
        products = self.corpus.known(recording)
        if self.speech_is_supplied:
            products.setdefault("given", [])  # Past stage 2, it matters only that regions were given.
        if recording in self.lengths:
            products["frames"] = self.lengths[recording]
        products |= {name: table[recording][1] for name, table in self.spans.items()}
        for name, index in self.indexes.items():
            if name != "outside" and recording in index:
                products[name] = index[recording].load()
        if ids := self.segment_ids(recording):
            if "labels" in self.wanted:
                products["labels"] = _numbered(self._pick("labels", self.labels, ids))
            if "outside" in self.wanted:
                products["outside"] = self._outside_vectors(ids)
        return products

    @cached_property
    def _outside(self) -> Mapping[str, Array | archive.Location]:
        return self.indexes["outside"] if "outside" in self.indexes else archive.read_archive(self.files["outside"])

    def _outside_vectors(self, ids: list[str]) -> Array:
        entries = self._pick("outside", self._outside, ids)
        vectors = [
            np.atleast_1d((each.load() if isinstance(each, archive.Location) else each).squeeze()) for each in entries
        ]
        if vectors[0].ndim != 1 or len({vector.shape for vector in vectors}) != 1:
            raise DiarkitError(f"{self.files['outside']}: expected one vector a segment, all of one length")
        return unit_length(np.array(vectors))

    def _pick(self, product: str, table: Mapping[str, Any], ids: list[str]) -> list[Any]:
        try:
            return [table[key] for key in ids]
        except KeyError as missing:
            raise DiarkitError(f"{self.files[product]}: has nothing for the segment {missing}") from None

    def _read_spans(self, path: Path) -> dict[str, NamedSpans]:
        rows: dict[str, list[tuple[int, int, str]]] = {recording: [] for recording in self.recordings}
        for place, key, text in read_entries(path):
            recording = text.split(maxsplit=1)[0]
            if recording not in self.corpus.sources:
                raise DiarkitError(f"{place}: '{recording}' is not a recording of this experiment")
            if recording in rows:
                (_, start, end), length = parse_segment(text, place), self.lengths[recording]
                first, last = round(start * FRAME_RATE), length if end is None else min(round(end * FRAME_RATE), length)
                if first < last:
                    rows[recording].append((first, last, key))
        for own in rows.values():
            own.sort()
        return {
            recording: ([row[2] for row in own], np.array([row[:2] for row in own], np.int64).reshape(-1, 2))
            for recording, own in rows.items()
        }
