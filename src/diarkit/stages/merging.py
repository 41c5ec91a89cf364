"""Stage 7: merge clusters while they score as one person. This settles the count."""

import logging
from typing import Any

import numpy as np

from diarkit.algorithms.scorer import LEAST, Scorer, Voices
from diarkit.algorithms.speaker_clusters import Description, Score, SpeakerClusters, merge_speakers, speakers_after
from diarkit.arrays import Array
from diarkit.config.kinds import LEVEL, WEIGHT, Number, Place
from diarkit.config.settings import Settings
from diarkit.models import scorers
from diarkit.models.model import Model
from diarkit.models.pretrained import SpeakerEmbedding
from diarkit.models.scorers import Scorers, ScorerSetting
from diarkit.stages import cluster_voices
from diarkit.stages.cluster_voices import OWN, PRETRAINED
from diarkit.stages.feature_extraction import AUDIO_SETTINGS
from diarkit.stages.method import Describer, Products, Stage
from diarkit.stages.speaker_count import SPEAKER_LIMITS, speaker_limits
from diarkit.stages.weights import WINDOWS, posteriors_of, seconds_of

STAGE = Stage("07_plda", choice="plda.method", can_be_off=True, clusters=True)

# At these values the scorer's log-odds stand as they were fitted.
EVEN_THRESHOLD, EVEN_DOUBT = 2, 5

MERGING: dict[str, Any] = {"may_read": ["overlap", "posteriors", "num_speakers"], "writes": ["labels", "posteriors"]}
DESCRIBING = MERGING | {"writes": [*MERGING["writes"], "speaker_voices"]}
PRIOR = {**SPEAKER_LIMITS, **WINDOWS, "plda.threshold": LEVEL, "plda.doubt": WEIGHT}
SCORER = PRIOR | {scorers.SETTING: ScorerSetting()}

log = logging.getLogger(__name__)


@STAGE.method(
    "scorer",
    reads=["segments", "labels", "embeddings"],
    settings=SCORER,
    models=[Scorers],
    tuning={"plda.threshold": [step / 2 for step in range(-20, 31)]},
    describer=OWN,
    **DESCRIBING,
)
def by_own_embeddings(recording: Products, settings: Settings, model: Model) -> Products:
    return _by_scorer(OWN, recording, settings, model)


@STAGE.method(
    "pretrained",
    reads=["segments", "labels", "audio"],
    settings={**SCORER, **AUDIO_SETTINGS, SpeakerEmbedding.setting: Place(), "pretrained.sample": Number(1, 60)},
    models=[SpeakerEmbedding, Scorers],
    describer=PRETRAINED,
    **DESCRIBING | {"may_read": [*MERGING["may_read"], "embeddings"]},
)
def by_pretrained_embedding(recording: Products, settings: Settings, model: Model) -> Products:
    return _by_scorer(PRETRAINED, recording, settings, model)


@STAGE.method(
    "hac",
    reads=["segments", "labels", "embeddings"],
    settings=PRIOR,
    models=[Scorers],
    tuning={"plda.threshold": range(-20, 21), "plda.doubt": range(0, 41, 2)},
    **MERGING,
)
def by_plda(recording: Products, settings: Settings, model: Model) -> Products:
    """The paper's: PLDA's log-odds, calibrated for duration."""
    embeddings, seconds = recording["embeddings"], seconds_of(recording)
    backend = embeddings.embedder.backend
    if backend is None:  # Another tool's embeddings have no PLDA.
        scorer = _with_prior(model[Scorers].for_model(embeddings.embedder.identity), settings)
        return _merge(recording, settings, OWN.describe(recording, settings, model), scorer, stop_at_count=True)[0]

    def score(left: Voices, right: Voices) -> Array:
        odds = backend.calibration(backend.plda.scores(left.vectors, right.vectors), left.seconds, right.seconds)
        return odds + settings["plda.doubt"] * _doubt(left, right) - settings["plda.threshold"]

    description = cluster_voices.summed(recording, settings, embeddings.evidence(seconds), seconds, backend.project)
    return _merge(recording, settings, description, score, stop_at_count=True)[0]


def _by_scorer(describer: Describer, recording: Products, settings: Settings, model: Model) -> Products:
    scorer = model[Scorers].for_model(describer.identity(recording, model), settings[scorers.SETTING])
    return merge(recording, settings, describer.describe(recording, settings, model), scorer)


def merge(recording: Products, settings: Settings, description: Description, scorer: Scorer) -> Products:
    merged, speakers = _merge(recording, settings, description, _with_prior(scorer, settings))
    return {**merged, "speaker_voices": cluster_voices.table_of(description, speakers)}


def _with_prior(scorer: Scorer, settings: Settings) -> Score:
    doubt, threshold = settings["plda.doubt"] - EVEN_DOUBT, settings["plda.threshold"]
    return lambda left, right: scorer(left, right) + (doubt * _doubt(left, right) - threshold + EVEN_THRESHOLD)


def _doubt(left: Voices, right: Voices) -> Array:
    return np.sqrt(1 / left.seconds.clip(LEAST) + 1 / right.seconds.clip(LEAST))


def _merge(
    recording: Products, settings: Settings, description: Description, score: Score, stop_at_count: bool = False
) -> tuple[Products, Array]:
    """The new labels and posteriors, and each cluster's speaker."""
    clusters = SpeakerClusters(description, score)
    fewest, most = speaker_limits(recording, settings)
    merges = merge_speakers(clusters, fewest, most, stop_at_count)
    if log.isEnabledFor(logging.DEBUG):
        made, refused = set(merges), clusters.closest_pair()
        for each in [*clusters.merges, *filter(None, [refused])]:
            verdict = "merged" if each in made else "closest refused" if each is refused else "kept apart for the count"
            log.debug(
                "%s: clusters %d and %d: log-odds %.1f: %s",
                recording.get("name", "-"),
                each.first + 1,
                each.second + 1,
                each.score,
                verdict,
            )
    speakers = speakers_after(merges, len(description.seconds))
    return _with_brief_speakers(speakers[recording["labels"]], posteriors_of(recording, speakers), fewest), speakers


def _with_brief_speakers(labels: Array, posteriors: Array, fewest: int) -> Products:
    """Each person who was counted but has no cluster gets one of the least certain segments."""
    found, doubt = posteriors.shape[1], np.argsort(posteriors[np.arange(len(labels)), labels], kind="stable")
    if found < fewest:
        surest = len(doubt) - 1 - np.unique(labels[doubt[::-1]], return_index=True)[1]  # Everyone keeps a segment.
        taken = np.delete(doubt, surest)[: fewest - found]
        labels[taken] = found + np.arange(len(taken))
        posteriors = np.pad(posteriors, ((0, 0), (0, len(taken))))
    return {"labels": labels, "posteriors": posteriors}
