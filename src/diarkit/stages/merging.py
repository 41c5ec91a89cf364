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
from diarkit.stages.feature_extraction import AUDIO_SETTINGS
from diarkit.stages.method import Products, Stage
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


@STAGE.method("scorer", reads=["segments", "labels", "embeddings"], settings=SCORER, models=[Scorers], **DESCRIBING)
def by_own_embeddings(recording: Products, settings: Settings, model: Model) -> Products:
    identity, description = describe(recording, settings, model)
    return merge(recording, settings, description, model[Scorers].for_model(identity, settings[scorers.SETTING]))


@STAGE.method(
    "pretrained",
    reads=["segments", "labels", "audio"],
    settings={**SCORER, **AUDIO_SETTINGS, SpeakerEmbedding.setting: Place(), "pretrained.sample": Number(1, 60)},
    models=[SpeakerEmbedding, Scorers],
    **DESCRIBING | {"may_read": [*MERGING["may_read"], "embeddings"]},
)
def by_pretrained_embedding(recording: Products, settings: Settings, model: Model) -> Products:
    return by_own_embeddings(recording, settings, model)


@STAGE.method("hac", reads=["segments", "labels", "embeddings"], settings=PRIOR, models=[Scorers], **MERGING)
def by_plda(recording: Products, settings: Settings, model: Model) -> Products:
    """The paper's: PLDA's log-odds, calibrated for duration."""
    embeddings, seconds = recording["embeddings"], seconds_of(recording)
    backend = embeddings.embedder.backend
    if backend is None:
        identity, description = describe(recording, settings, model)
        return merge(recording, settings, description, model[Scorers].for_model(identity))

    def score(left: Voices, right: Voices) -> Array:
        odds = backend.calibration(backend.plda.scores(left.vectors, right.vectors), left.seconds, right.seconds)
        return odds + settings["plda.doubt"] * _doubt(left, right) - settings["plda.threshold"]

    description = cluster_voices.summed(recording, settings, embeddings.evidence(seconds), seconds, backend.project)
    return _merge(recording, settings, description, score)


def describe(recording: Products, settings: Settings, model: Model) -> tuple[str, Description]:
    """The clusters as the scorer takes them, and the identity of the model that described them."""
    identity = describer(recording, settings, model)
    if settings["plda.method"] == "pretrained":
        return identity, cluster_voices.from_samples(recording, settings, model[SpeakerEmbedding])
    return identity, cluster_voices.from_embeddings(recording, settings)


def describer(recording: Products, settings: Settings, model: Model) -> str:
    is_pretrained = settings["plda.method"] == "pretrained"
    return model[SpeakerEmbedding].identity if is_pretrained else recording["embeddings"].embedder.identity


def merge(recording: Products, settings: Settings, description: Description, scorer: Scorer) -> Products:
    def score(left: Voices, right: Voices) -> Array:
        prior = (
            (settings["plda.doubt"] - EVEN_DOUBT) * _doubt(left, right) - settings["plda.threshold"] + EVEN_THRESHOLD
        )
        return scorer(left, right) + prior

    return _merge(recording, settings, description, score)


def _doubt(left: Voices, right: Voices) -> Array:
    return np.sqrt(1 / left.seconds.clip(LEAST) + 1 / right.seconds.clip(LEAST))


def _merge(recording: Products, settings: Settings, description: Description, score: Score) -> Products:
    clusters = SpeakerClusters(description, score)
    fewest, most = speaker_limits(recording, settings)
    merges = merge_speakers(clusters, fewest, most, stop_at_count=settings["plda.method"] == "hac")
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
    merged = _with_brief_speakers(speakers[recording["labels"]], posteriors_of(recording, speakers), fewest)
    if settings["plda.method"] == "hac":  # Its vectors are PLDA's, which the scorer cannot compare.
        return merged
    return {**merged, "speaker_voices": cluster_voices.table_of(description, speakers)}


def _with_brief_speakers(labels: Array, posteriors: Array, fewest: int) -> Products:
    """Each person who was counted but has no cluster gets one of the least certain segments."""
    found, doubt = posteriors.shape[1], np.argsort(posteriors[np.arange(len(labels)), labels], kind="stable")
    if found < fewest:
        surest = len(doubt) - 1 - np.unique(labels[doubt[::-1]], return_index=True)[1]  # Everyone keeps a segment.
        taken = np.delete(doubt, surest)[: fewest - found]
        labels[taken] = found + np.arange(len(taken))
        posteriors = np.pad(posteriors, ((0, 0), (0, len(taken))))
    return {"labels": labels, "posteriors": posteriors}
