"""Stage 7: merge clusters while they score as one speaker. This settles the count."""

from typing import Any

import numpy as np

from diarkit.algorithms.agglomerate import agglomerate
from diarkit.algorithms.speaker_clusters import Doubt, ForcedMerges, Similarity, SpeakerClusters, cosine_similarity
from diarkit.arrays import Array
from diarkit.config.kinds import LEVEL, SHARE, WEIGHT, Place
from diarkit.config.settings import Settings
from diarkit.limits import MAX_SPEAKERS
from diarkit.models.model import Model
from diarkit.stages.method import Products, Stage
from diarkit.stages.speaker_count import SPEAKER_LIMITS, speaker_limits
from diarkit.stages.weights import USUAL_SPEECH, excess_length, one_hot, posteriors_of, seconds_of

STAGE = Stage("07_plda", choice="plda.method", can_be_off=True, clusters=True)

# The entropy of talk counts in full up to five equal talkers, less up to twelve, and then no further: else many pieces
# of one voice would keep each other apart.
ENTROPIES, CROWDS = (0, 1.6, 2.45), (0, 1.6, 1.9)
# PLDA finds a stray cluster unlike anyone. With the count known, its place would force two people into one.
DOUBT_FOR_A_KNOWN_COUNT = 5

MERGING: dict[str, Any] = {
    "reads": ["segments", "labels", "embeddings"],
    "may_read": ["overlap", "posteriors", "num_speakers"],
    "writes": ["labels", "posteriors"],
    "settings": {
        **SPEAKER_LIMITS,
        **USUAL_SPEECH,
        "pretrained.embedding": Place(),
        "plda.centring": SHARE,
        "plda.threshold": LEVEL,
        "plda.doubt": WEIGHT,
        "plda.crowd": WEIGHT,
        "plda.turn_taking": WEIGHT,
    },
}


@STAGE.method("cosine", **MERGING)
def by_cosine(recording: Products, settings: Settings, model: Model) -> Products:
    similarity = cosine_similarity(recording["embeddings"].evidence(seconds_of(recording)), settings["plda.centring"])
    return _merge(recording, settings, similarity, settings["plda.doubt"])


@STAGE.method("hac", **MERGING)
def by_plda(recording: Products, settings: Settings, model: Model) -> Products:
    backend, (fewest, most) = recording["embeddings"].embedder.backend, speaker_limits(recording, settings)
    if backend is None:
        return by_cosine(recording, settings, model)
    doubt = settings["plda.doubt"] * (DOUBT_FOR_A_KNOWN_COUNT if fewest == most else 1)
    return _merge(recording, settings, backend.log_odds, doubt)


def _merge(recording: Products, settings: Settings, similarity: Similarity, doubt_weight: float) -> Products:
    fewest, most = speaker_limits(recording, settings)
    embeddings, labels, seconds = recording["embeddings"], recording["labels"], seconds_of(recording)
    evidence = embeddings.evidence(seconds)
    seconds = seconds.copy()
    for label in np.unique(labels):
        seconds[labels == label] /= embeddings.repeats(labels == label)
    doubt = Doubt(doubt_weight, excess_length(seconds, settings))

    def clusters_of(labels: Array) -> SpeakerClusters:
        return SpeakerClusters(evidence, one_hot(labels).T, seconds, similarity, doubt, settings["plda.turn_taking"])

    def threshold() -> float:
        crowd = float(np.interp(clusters.entropy(), ENTROPIES, CROWDS))
        return settings["plda.threshold"] + settings["plda.crowd"] * crowd

    clusters = clusters_of(labels)
    speakers = agglomerate(
        clusters, labels.max() + 1, lambda left, cost: left <= fewest or -cost < threshold(), MAX_SPEAKERS
    )
    if speakers.max() >= most:
        forced = ForcedMerges(clusters_of(speakers[labels]), threshold())
        speakers = agglomerate(forced, speakers.max() + 1, lambda left, _: left <= most, MAX_SPEAKERS)[speakers]
    return {"labels": speakers[labels], "posteriors": posteriors_of(recording) @ one_hot(speakers)}
