"""Labelled corpora under many settings, with only the stages redone that a change reaches."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from diarkit.api.outcome import result_of
from diarkit.arrays import Array
from diarkit.config.settings import Settings
from diarkit.corpora.corpus import Corpus, Labels
from diarkit.errors import AudioError
from diarkit.models.model import Model
from diarkit.scoring import Protocol, Score, score_recording
from diarkit.stages.method import Products, Stage
from diarkit.stages.pipeline import Task, plan

KEPT_A_STAGE = 3


class Case(NamedTuple):
    corpus: int
    recording: str
    known: Products
    labels: Labels

    def score(self, products: Products, protocol: Protocol) -> Score:
        name, labels = self.recording, self.labels
        turns = result_of(name, products).turns
        return score_recording(labels.turns[name], turns, labels.uem.get(name), protocol, labels.noscore.get(name, ()))


class Bench:
    def __init__(self, corpora: Sequence[tuple[Corpus, Labels]], model: Model) -> None:
        self.corpora, self.model = corpora, model
        self.cases = [
            Case(index, name, corpus.known(name), labels)
            for index, (corpus, labels) in enumerate(corpora)
            for name in sorted(corpus.sources.keys() & labels.turns.keys())
        ]
        self._products: dict[str, dict[str, list[Products]]] = defaultdict(dict)
        self._scores: dict[Settings, list[Score]] = {}

    @property
    def corpus_of(self) -> Array:
        return np.array([case.corpus for case in self.cases])

    def drop_unreadable(self, settings: Settings) -> list[str]:
        """Decode every recording, and leave out those that cannot be. Returns why."""
        task, readable, failures = plan(settings)[0], [], []
        decoded: list[Products] = []
        for case in self.cases:
            try:
                decoded.append({**case.known, **task.run(case.known, self.model)})
                readable.append(case)
            except AudioError as error:
                failures.append(str(error))
        self.cases, self._products[task.stage] = readable, {_key(task): decoded}
        return failures

    def products(self, settings: Settings, until: Stage | None = None) -> list[Products]:
        known, key = [case.known for case in self.cases], ""
        for task in takewhile(lambda task: not until or task.stage != until.name, plan(settings)):
            key, kept = key + _key(task), self._products[task.stage]
            known = kept[key] = kept.pop(key, []) or [{**each, **task.run(each, self.model)} for each in known]
            if len(kept) > KEPT_A_STAGE:
                del kept[next(iter(kept))]
        return known

    def scores(self, settings: Settings) -> list[Score]:
        if settings not in self._scores:
            pairs = zip(self.cases, self.products(settings), strict=True)
            self._scores[settings] = [case.score(products, Protocol.of(settings)) for case, products in pairs]
        return self._scores[settings]

    def ders(self, scores: Sequence[Score], chosen: Array | None = None) -> list[float]:
        """The pooled DER of each corpus's chosen recordings."""
        among = self.corpus_of if chosen is None else np.where(chosen, self.corpus_of, -1)
        return [
            sum((scores[case] for case in np.flatnonzero(among == index).tolist()), Score()).der
            for index in range(len(self.corpora))
        ]


def _key(task: Task) -> str:
    return repr((task.settings, task.method.writes))
