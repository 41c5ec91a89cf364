"""Adapting one part after another, and keeping only those that help on recordings left out of their fitting."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from diarkit.config.settings import Settings
from diarkit.fitting.bench import Bench
from diarkit.fitting.search import LEAST_GAIN
from diarkit.scoring import Score
from diarkit.training.adaptation.parts import Part, System, under

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    """A part, on top of those that were kept before it."""

    part: str
    scores: list[Score]  # of each recording, by a system fitted without its fold
    is_kept: bool


class Adapted(NamedTuple):
    system: System  # the kept parts, fitted to all recordings
    before: list[Score]
    trials: list[Trial]

    @property
    def after(self) -> list[Score]:
        return next((trial.scores for trial in reversed(self.trials) if trial.is_kept), self.before)


def adapt(bench: Bench, start: Settings, parts: Mapping[str, Part]) -> Adapted:
    def fitted(part: Part, on: Bench, system: System) -> System:
        return part(under(on, system.model), system.settings) or system

    fold_of = bench.fold_of
    adapted = Adapted(System(bench.model, start), bench.scores(start), [])
    by_fold = [adapted.system] * (fold_of.max() + 1)
    for name, part in parts.items():
        tried = [fitted(part, bench.subset(fold_of != fold), system) for fold, system in enumerate(by_fold)]
        if all(new is old for new, old in zip(tried, by_fold, strict=True)):
            continue  # It does not apply to this system.
        scores = _held_out_scores(bench, tried)
        adapted.trials.append(Trial(name, scores, helps(bench, adapted.after, scores)))
        log.info("%s: cross-validated DER %.2f %%", name, bench.mean_der(scores))
        if adapted.trials[-1].is_kept:
            by_fold, adapted = tried, adapted._replace(system=fitted(part, bench, adapted.system))
    return adapted


def helps(bench: Bench, before: Sequence[Score], after: Sequence[Score]) -> bool:
    """No corpus may lose, and the gain must not rest on one recording, since any change tips a few near ties."""

    def gain(without: int | None = None) -> float:
        chosen = np.arange(len(before)) != without
        return bench.mean_der(before, chosen) - bench.mean_der(after, chosen)

    harms = any(new > old + LEAST_GAIN for old, new in zip(bench.ders(before), bench.ders(after), strict=True))
    return gain() >= LEAST_GAIN and not harms and all(gain(without=case) > 0 for case in range(len(before)))


def _held_out_scores(bench: Bench, by_fold: Sequence[System]) -> list[Score]:
    scores = [
        iter(under(bench.subset(bench.fold_of == fold), system.model).scores(system.settings))
        for fold, system in enumerate(by_fold)
    ]
    return [next(scores[fold]) for fold in bench.fold_of]
