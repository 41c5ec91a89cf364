"""The scorer's weights for each embedding model. They are data, which `diarkit tune` and `adapt` fit."""

import json
import logging
import math
from contextlib import suppress
from pathlib import Path
from typing import Self

from diarkit.algorithms.scorer import TERMS, Scorer
from diarkit.errors import DiarkitError
from diarkit.files.json_text import read_json
from diarkit.files.text import write_text
from diarkit.models.model import SCORERS, SHIPPED_MODEL, Model

SETTING, THE_MODELS_OWN = "plda.scorer", "model"

log = logging.getLogger(__name__)


def format_scorer(identity: str, scorer: Scorer) -> str:
    return f"{identity} {scorer}"


def parse_scorer(text: str) -> tuple[str, Scorer]:
    identity, *pairs = text.split() or [""]
    try:
        weights = {name: float(weight) for name, weight in (pair.split("=") for pair in pairs)}
    except ValueError:
        weights = {}
    if not _are_weights(weights):
        terms = ", ".join(TERMS)
        raise DiarkitError(f"{SETTING} must be '{THE_MODELS_OWN}', or a model's identity and TERM=WEIGHT for: {terms}")
    return identity, Scorer(weights)


def _are_weights(weights: dict[str, float]) -> bool:
    return bool(weights) and weights.keys() <= TERMS.keys() and math.isfinite(sum(weights.values()))


def _read_scorers(path: Path) -> dict[str, dict[str, float]]:
    with suppress(ValueError, TypeError, AttributeError):
        by_identity = read_json(path)
        if all(map(_are_weights, by_identity.values())):
            return by_identity
    raise DiarkitError(f"{path}: damaged, or not the weights of scorers")


class ScorerSetting:
    def parse(self, name: str, text: str) -> str:
        return text if text == THE_MODELS_OWN else format_scorer(*parse_scorer(text))


class Scorers:
    """A model that has no weights of its own gets those of the shipped model of its kind."""

    def __init__(self, by_identity: dict[str, dict[str, float]]) -> None:
        self.by_identity = by_identity
        self._kin: dict[str, str] = {}  # Borrowed weights are not saved as an embedding's own.

    @classmethod
    def files(cls, model: Model) -> list[Path]:
        own = [model.folder / SCORERS] if model.folder else []
        return [SHIPPED_MODEL / SCORERS, *filter(Path.exists, own)]

    @classmethod
    def load(cls, model: Model) -> Self:
        return cls({name: each for file in cls.files(model) for name, each in _read_scorers(file).items()})

    def save(self, folder: Path) -> None:
        """Only what the shipped file lacks, so that a later release can still improve the rest."""
        shipped = _read_scorers(SHIPPED_MODEL / SCORERS)
        if own := {name: weights for name, weights in self.by_identity.items() if weights != shipped.get(name)}:
            write_text(folder / SCORERS, json.dumps(own, indent=1) + "\n")

    def including(self, identity: str, scorer: Scorer) -> Self:
        return type(self)(self.by_identity | {identity: dict(scorer.weights)})

    def for_model(self, identity: str, setting: str = THE_MODELS_OWN) -> Scorer:
        if setting != THE_MODELS_OWN:
            fitted_for, scorer = parse_scorer(setting)
            if fitted_for != identity:
                raise DiarkitError(f"{SETTING}: was fitted for the embedding {fitted_for}, not {identity}; tune again")
            return scorer
        if identity not in self.by_identity and identity not in self._kin:
            kin = next(name for name in self.by_identity if name.partition(":")[0] == identity.partition(":")[0])
            log.warning("the embedding %s gets the scorer of %s; `diarkit tune` fits one for it", identity, kin)
            self._kin[identity] = kin
        return Scorer(self.by_identity[self._kin.get(identity, identity)])
