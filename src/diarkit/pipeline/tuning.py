"""Fitting a system's few sensitive settings to labelled recordings, by coordinate descent on DER."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from diarkit.arrays import Array
from diarkit.errors import AudioError
from diarkit.formats.corpus import Corpus, Labels
from diarkit.pipeline.config import Values, from_values, to_values
from diarkit.pipeline.model import Model
from diarkit.pipeline.result import result_of
from diarkit.pipeline.settings import Settings
from diarkit.pipeline.stages import STAGES, Products
from diarkit.scoring import Protocol, Score, score_recording

FOLDS = 3
SWEEPS = 2
LEAST_GAIN = 0.15  # points of DER; less is noise, and not worth leaving the start for
KEPT_A_STAGE = 3

log = logging.getLogger(__name__)


def sensitive_settings(settings: Settings, given_speech: bool) -> Iterator[tuple[str, Sequence[float]]]:
    """The settings worth tuning under the chosen methods, last stage first, each with the values to try."""
    if settings.plda.method != "off":
        yield (
            "plda.threshold",
            [step / 4 for step in range(-40, 61)] if settings.plda.method == "cosine" else range(-20, 21),
        )
        yield "plda.doubt", range(0, 41, 2)
        for name in ("crowd", "turn_taking"):
            if getattr(settings.plda, name):
                yield f"plda.{name}", [step / 4 for step in range(21)]
    if settings.vb.start != "off":
        scales = (0.025, 0.05, 0.1, 0.2, 0.35, 0.6, 1, 2, 3.5, 6, 10, 17, 30, 50)
        yield "vb.fb", scales
        yield "vb.fa", scales
    if settings.bic.method != "off":
        if settings.counting_stage == "bic":
            yield "bic.penalty", (1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 14)
        elif settings.vb.start != "off":
            yield "bic.clusters", (4, 7, 10, 14, 20)
        else:
            yield "bic.mean_duration", (2, 3, 5, 8, 12, 18, 27, 40, 60)
    if settings.changes.method == "bic":
        yield "changes.penalty", (0.6, 0.9, 1.2, 1.5, 1.8, 2.2, 2.6, 3)
    if not given_speech:
        if settings.turns.pause:
            yield "turns.pause", (0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.5)
        yield "speech.shortest_pause", (0.1, 0.3, 0.5, 0.7, 1, 1.5)
        threshold = "speech.threshold" if settings.speech.method == "network" else "speech.energy_threshold"
        yield threshold, (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


@dataclass
class Bench:
    """Runs labelled corpora under many settings, redoing only the stages that a change reaches."""

    corpora: Sequence[tuple[Corpus, Labels]]
    model: Model

    def __post_init__(self) -> None:
        self.cases = [
            (index, name, corpus, labels)
            for index, (corpus, labels) in enumerate(self.corpora)
            for name in sorted(corpus.sources.keys() & labels.turns.keys())
        ]
        self._products: list[dict[str, list[Products]]] = [{} for _ in STAGES]
        self._scores: dict[Settings, list[Score]] = {}

    @property
    def corpus_of(self) -> Array:
        return np.array([case[0] for case in self.cases])

    def drop_unreadable(self, settings: Settings) -> list[str]:
        """Decode every recording, and leave out those that cannot be. Returns why."""
        readable, decoded, failures = [], [], []
        for case in self.cases:
            known = case[2].known(case[1])
            try:
                decoded.append({**known, **STAGES[0].run(known, settings, self.model)})
                readable.append(case)
            except AudioError as error:
                failures.append(str(error))
        self.cases, self._products[0] = readable, {repr(STAGES[0].depends_on(settings)): list(decoded)}
        return failures

    def products(self, settings: Settings) -> list[Products]:
        known: list[Products] = [corpus.known(name) for _, name, corpus, _ in self.cases]
        key = ""
        for stage, kept in zip(STAGES, self._products, strict=True):
            key += repr(stage.depends_on(settings))
            made = kept.pop(key, None) or [{**each, **stage.run(each, settings, self.model)} for each in known]
            known = kept[key] = made
            if len(kept) > KEPT_A_STAGE:
                del kept[next(iter(kept))]
        return known

    def scores(self, settings: Settings) -> list[Score]:
        if settings not in self._scores:
            self._scores[settings] = self.judge(self.products(settings), Protocol(*settings.scoring))
        return self._scores[settings]

    def judge(self, products: Sequence[Products], protocol: Protocol) -> list[Score]:
        return [
            score_recording(
                labels.turns[name],
                result_of(name, own).turns,
                labels.uem.get(name),
                protocol,
                labels.noscore.get(name, ()),
            )
            for (_, name, _, labels), own in zip(self.cases, products, strict=True)
        ]

    def ders(self, scores: Sequence[Score], chosen: Array | None = None) -> list[float]:
        """The pooled DER of each corpus's chosen recordings."""
        among = self.corpus_of if chosen is None else np.where(chosen, self.corpus_of, -1)
        return [
            sum((scores[case] for case in np.flatnonzero(among == index).tolist()), Score()).der
            for index in range(len(self.corpora))
        ]


class Tuned(NamedTuple):
    settings: Settings
    before: list[float]  # DER of each corpus
    cross_validated: list[float]
    fitted: list[float]


def tune(bench: Bench, start: Settings) -> Tuned:
    """Cross-validation scores each recording with the settings that were fitted without its fold.

    If that is worse than the start, the fit suits only these recordings, and the start is kept.
    """
    best = _descend(bench, start, np.ones(len(bench.cases), bool))
    fold_of = np.arange(len(bench.cases)) % FOLDS
    by_fold = []
    for fold in range(min(FOLDS, len(bench.cases))):
        log.info("cross-validating, fold %d", fold + 1)
        by_fold.append(bench.scores(_descend(bench, start, fold_of != fold)))
    held_out = [by_fold[fold][case] for case, fold in enumerate(fold_of)]
    before, after, fitted = bench.ders(bench.scores(start)), bench.ders(held_out), bench.ders(bench.scores(best))
    if np.nansum(after) > np.nansum(before):
        log.warning("tuning does worse on held-out recordings, so the starting settings are kept")
        best = start
    return Tuned(best, before, after, fitted)


def _descend(bench: Bench, start: Settings, chosen: Array) -> Settings:
    def der(values: Values) -> float:  # Each corpus counts alike, whatever its size.
        known = [each for each in bench.ders(bench.scores(from_values(values)), chosen) if not np.isnan(each)]
        return float(np.mean(known)) if known else 0.0

    values: dict[str, Any] = to_values(start)
    given_speech = all(corpus.speech is not None for corpus, _ in bench.corpora)
    for name, grid in SWEEPS * list(sensitive_settings(start, given_speech)):
        while True:
            lower, higher = (
                [each for each in grid if each < values[name]],
                [each for each in grid if each > values[name]],
            )
            best = min((values | {name: each} for each in lower[-1:] + higher[:1]), key=der)
            if der(best) > der(values) - LEAST_GAIN:
                break
            values = best
            log.info("%s %g: DER %.2f %%", name, values[name], der(values))
    return from_values(values)
