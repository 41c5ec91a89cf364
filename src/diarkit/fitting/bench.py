"""Labelled corpora under many settings, with only the stages redone that a change reaches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from functools import partial
from itertools import compress, takewhile
from typing import NamedTuple, Self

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
from diarkit.turn import Turn

FOLDS = 3
TOO_FEW = "cross-validation needs at least two labelled recordings"
KEPT_A_STAGE = 3


class Case(NamedTuple):
    corpus: int
    recording: str
    known: Products
    labels: Labels

    @property
    def turns(self) -> list[Turn]:
        return self.labels.turns[self.recording]

    def knowing(self, products: Products) -> "Case":
        return self._replace(known={**self.known, **products})

    def score(self, products: Products, protocol: Protocol) -> Score:
        name, labels = self.recording, self.labels
        turns = result_of(name, products).turns
        return score_recording(self.turns, turns, labels.uem.get(name), protocol, labels.noscore.get(name, ()))


class Bench:
    """A stage is not run on a recording whose case already knows its products."""

    def __init__(self, corpora: Sequence[tuple[Corpus, Labels]], model: Model) -> None:
        self.corpora, self.model = corpora, model
        self._start_with(
            Case(index, name, corpus.known(name), labels)
            for index, (corpus, labels) in enumerate(corpora)
            for name in sorted(corpus.sources.keys() & labels.turns.keys())
        )

    def _start_with(self, cases: Iterable[Case]) -> None:
        self.cases = list(cases)
        self._products: dict[str, dict[str, list[Products]]] = defaultdict(dict)
        self._scores: dict[Settings, list[Score]] = {}

    def having(self, cases: Iterable[Case], model: Model | None = None) -> Self:
        other = copy(self)
        other.model = model or self.model
        other._start_with(cases)
        return other

    def subset(self, chosen: Array) -> Self:
        return self.having(compress(self.cases, chosen))

    @property
    def corpus_of(self) -> Array:
        return np.array([case.corpus for case in self.cases])

    @property
    def fold_of(self) -> Array:
        """For cross-validation, the recordings are dealt out in turn, so that each corpus is in each fold."""
        return np.arange(len(self.cases)) % FOLDS

    @property
    def has_given_speech(self) -> bool:
        return all("oracle_speech" in case.known for case in self.cases)

    def drop_unreadable(self, settings: Settings, stage_1: Task | None = None) -> list[str]:
        """Run stage 1 once and for all, and leave out the recordings that cannot be decoded. Returns why."""
        task, readable, failures = stage_1 or plan(settings)[0], [], []
        for case in self.cases:
            try:
                readable.append(case.knowing(task.run(case.known, self.model)))
            except AudioError as error:
                failures.append(str(error))
        self._start_with(readable)
        return failures

    def products(self, settings: Settings, until: Stage | None = None) -> list[Products]:
        known, key = [case.known for case in self.cases], ""
        for task in takewhile(lambda task: not until or task.stage != until.name, plan(settings)):
            key, kept = key + _key(task), self._products[task.stage]
            known = kept[key] = kept.pop(key, []) or list(map(partial(self._run, task), self.cases, known))
            if len(kept) > KEPT_A_STAGE:
                del kept[next(iter(kept))]
        return known

    def _run(self, task: Task, case: Case, known: Products) -> Products:
        is_given = case.known.keys() >= set(task.method.writes)
        return known if is_given else {**known, **task.run(known, self.model)}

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

    def mean_der(self, scores: Sequence[Score], chosen: Array | None = None) -> float:
        """Each corpus counts alike, whatever its size."""
        known = [each for each in self.ders(scores, chosen) if not np.isnan(each)]
        return float(np.mean(known)) if known else 0.0


def _key(task: Task) -> str:
    return repr((task.settings, task.method.writes))
