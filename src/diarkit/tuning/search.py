"""Fitting a system's few sensitive settings to labelled recordings, by coordinate descent on DER."""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from diarkit.arrays import Array
from diarkit.config.settings import Settings, Values
from diarkit.tuning.bench import Bench

FOLDS = 3
SWEEPS = 2
LEAST_GAIN = 0.15  # points of DER; less is noise, and not worth leaving the start for

log = logging.getLogger(__name__)


def sensitive_settings(settings: Settings, given_speech: bool) -> Iterator[tuple[str, Sequence[float]]]:
    """The settings worth tuning under the chosen methods, last stage first, each with the values to try."""
    if settings["plda.method"] != "off":
        yield (
            "plda.threshold",
            [step / 4 for step in range(-40, 61)] if settings["plda.method"] == "cosine" else range(-20, 21),
        )
        yield "plda.doubt", range(0, 41, 2)
        for name in ("crowd", "turn_taking"):
            if settings[f"plda.{name}"]:
                yield f"plda.{name}", [step / 4 for step in range(21)]
    if settings["vb.start"] != "off":
        scales = (0.025, 0.05, 0.1, 0.2, 0.35, 0.6, 1, 2, 3.5, 6, 10, 17, 30, 50)
        yield "vb.fb", scales
        yield "vb.fa", scales
    if settings["bic.method"] != "off":
        if settings["vb.start"] == settings["plda.method"] == "off":
            yield "bic.penalty", (1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 10, 14)
        elif settings["vb.start"] != "off":
            yield "bic.clusters", (4, 7, 10, 14, 20)
        else:
            yield "bic.mean_duration", (2, 3, 5, 8, 12, 18, 27, 40, 60)
    if settings["changes.method"] == "bic":
        yield "changes.penalty", (0.6, 0.9, 1.2, 1.5, 1.8, 2.2, 2.6, 3)
    if not given_speech:
        if settings["turns.pause"]:
            yield "turns.pause", (0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.5)
        yield "speech.shortest_pause", (0.1, 0.3, 0.5, 0.7, 1, 1.5)
        threshold = "speech.threshold" if settings["speech.method"] == "network" else "speech.energy_threshold"
        yield threshold, (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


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
        known = [each for each in bench.ders(bench.scores(Settings(values)), chosen) if not np.isnan(each)]
        return float(np.mean(known)) if known else 0.0

    values: Values = dict(start)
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
    return Settings(values)
