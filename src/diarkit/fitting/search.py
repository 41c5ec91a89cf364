"""Fitting a system to labelled recordings: the scorer's weights, then a few settings by coordinate descent on DER."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from diarkit.algorithms.scorer import Scorer
from diarkit.arrays import Array
from diarkit.config.settings import Settings, Values
from diarkit.fitting.bench import FOLDS, Bench
from diarkit.fitting.scorer_fitting import RIDGE, example_of, fit_scorer
from diarkit.models import scorers
from diarkit.stages import merging

Grids = Iterable[tuple[str, Sequence[float]]]  # settings, each with the values to try

SWEEPS = 2
LEAST_GAIN = 0.15  # points of DER; less is noise, and not worth leaving the start for
PAUSES = (0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.5)

log = logging.getLogger(__name__)


def sensitive_settings(settings: Settings, given_speech: bool) -> Grids:
    """The settings worth tuning under the chosen methods, last stage first."""
    if settings["plda.method"] == "pretrained":  # A change before stage 7 would have all clusters embedded again.
        yield from [("turns.pause", PAUSES)] * (not given_speech)
        return
    if settings["plda.method"] == "hac":
        yield "plda.threshold", range(-20, 21)
        yield "plda.doubt", range(0, 41, 2)
    if settings["plda.method"] == "scorer":
        yield "plda.threshold", [step / 2 for step in range(-20, 31)]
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
            yield "turns.pause", PAUSES
        yield "speech.shortest_pause", (0.1, 0.3, 0.5, 0.7, 1, 1.5)
        threshold = "speech.energy_threshold" if settings["speech.method"] == "energy" else "speech.threshold"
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
    best = _fit(bench, start, np.ones(len(bench.cases), bool))
    fold_of, by_fold = bench.fold_of, []
    for fold in range(min(FOLDS, len(bench.cases))):
        log.info("cross-validating, fold %d", fold + 1)
        by_fold.append(bench.scores(_fit(bench, start, fold_of != fold)))
    held_out = [by_fold[fold][case] for case, fold in enumerate(fold_of)]
    before, after, fitted = bench.ders(bench.scores(start)), bench.ders(held_out), bench.ders(bench.scores(best))
    if np.nansum(after) > np.nansum(before):
        log.warning("tuning does worse on held-out recordings, so the starting settings are kept")
        best = start
    return Tuned(best, before, after, fitted)


def fitted_scorer(
    bench: Bench, settings: Settings, chosen: Array | None = None, ridge: float = RIDGE
) -> tuple[str, Scorer] | None:
    """The embedding's identity and its weights. None if there is no scorer, or no clusters for it to compare."""
    if settings["plda.method"] not in ("scorer", "pretrained"):
        return None
    sources, identity = defaultdict(list), None
    for index, (case, products) in enumerate(zip(bench.cases, bench.products(settings, merging.STAGE), strict=True)):
        if (chosen is None or chosen[index]) and "labels" in products and case.turns:
            identity, description = merging.describe(products, settings, bench.model)
            sources[case.corpus].append(example_of(products, description, case.turns))
    if identity is None:
        return None
    start = bench.model[scorers.Scorers].for_model(identity, settings[scorers.SETTING])
    return identity, fit_scorer(sources, start, ridge)


def descend(bench: Bench, start: Settings, grids: Grids, chosen: Array | None = None) -> Settings:
    """Step each setting along its grid while DER falls."""

    def der(values: Values) -> float:
        return bench.mean_der(bench.scores(Settings(values)), chosen)

    values: Values = dict(start)
    for name, grid in SWEEPS * list(grids):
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


def _fit(bench: Bench, start: Settings, chosen: Array) -> Settings:
    if fitted := fitted_scorer(bench, start, chosen):
        with_weights = Settings({**start, scorers.SETTING: scorers.format_scorer(*fitted)})
        start = min(start, with_weights, key=lambda settings: bench.mean_der(bench.scores(settings), chosen))
    return descend(bench, start, sensitive_settings(start, bench.has_given_speech), chosen)
