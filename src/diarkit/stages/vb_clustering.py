"""Stage 6: reassign every segment by variational Bayes. The methods differ in where they start."""

from collections.abc import Callable
from typing import Any

import numpy as np

from diarkit.algorithms import starts, vb
from diarkit.algorithms.evidence import Evidence
from diarkit.algorithms.plda import unit_length
from diarkit.algorithms.strangers import with_strangers
from diarkit.arrays import Array
from diarkit.config.kinds import COUNT, SCALE, SHARE, SPEAKERS, Number
from diarkit.config.settings import Settings
from diarkit.limits import MAX_SPEAKERS
from diarkit.models.model import Model
from diarkit.stages.method import Products, Stage
from diarkit.stages.speaker_count import SETTLES_COUNT, SPEAKER_LIMITS, speaker_limits
from diarkit.stages.weights import USUAL_SPEECH, excess_length, one_hot, seconds_of

STAGE = Stage("06_vb", choice="vb.start", can_be_off=True, clusters=True)

SEED = 0
TOLERANCE = 1e-3
STAY_AFTER_PAUSE = 0.55  # of the usual chance: speakers mostly change in pauses

VB: dict[str, Any] = {
    "reads": ["segments", "embeddings"],
    "may_read": ["overlap", "labels", "num_speakers"],
    "writes": ["labels", "posteriors"],
    "settings": {
        **SPEAKER_LIMITS,
        **USUAL_SPEECH,
        "vb.clusters": SPEAKERS,
        "vb.centring": SHARE,
        "vb.fa": SCALE,
        "vb.fb": SCALE,
        "vb.stay": Number(0, 0.999),
        "vb.iterations": COUNT,
        "vb.stranger": Number(-1, 1),
    },
}

# From the evidence, each segment's seconds and a number of speakers to the first posteriors.
Start = Callable[[Evidence, Array, int], Array]


@STAGE.method("ward", **VB)
def from_ward_clusters(recording: Products, settings: Settings, model: Model) -> Products:
    def start(evidence: Evidence, seconds: Array, speakers: int) -> Array:
        if "labels" not in recording:
            return one_hot(starts.ward_start(_directions(evidence, seconds), recording["segments"], seconds, speakers))
        if recording["labels"].max() < speakers:
            return one_hot(recording["labels"])  # There are clusters already.
        return _cosine_start(recording["labels"], evidence, seconds, speakers)

    return _reassign(recording, settings, start)


@STAGE.method("cosine", **VB)
def from_cosines(recording: Products, settings: Settings, model: Model) -> Products:
    return _reassign(recording, settings, lambda *arguments: _cosine_start(recording["labels"], *arguments))


@STAGE.method("random", **VB)
def from_chance(recording: Products, settings: Settings, model: Model) -> Products:
    def start(evidence: Evidence, seconds: Array, speakers: int) -> Array:
        return starts.random_start(len(seconds), speakers, np.random.default_rng(SEED))

    return _reassign(recording, settings, start)


def _reassign(recording: Products, settings: Settings, start: Start) -> Products:
    segments, embeddings, seconds = recording["segments"], recording["embeddings"], seconds_of(recording)
    fewest, most = speaker_limits(recording, settings)
    repeats = embeddings.repeats()
    excess = excess_length(seconds / repeats, settings)
    evidence, space = embeddings.in_speaker_space(seconds)
    evidence = evidence.centred(settings["vb.centring"])
    if "labels" in recording:
        speakers = recording["labels"].max() + 1
    else:
        speakers = max(round(settings["vb.clusters"] * excess**0.25), 2 * fewest)

    q = start(evidence, seconds / repeats, min(speakers, most if settings[SETTLES_COUNT] else MAX_SPEAKERS))
    stay = np.r_[0, settings["vb.stay"] * np.where(segments[1:, 0] > segments[:-1, 1], STAY_AFTER_PAUSE, 1)]
    fa, fb = settings["vb.fa"], settings["vb.fb"] * excess
    estimates = vb.iterate(space, evidence.counts, evidence.rho, q, stay, fa, fb, repeats)
    q = vb.converge(estimates, q, fewest, settings["vb.iterations"], TOLERANCE)
    if embeddings.are_directions and not settings[SETTLES_COUNT]:
        q = with_strangers(q, embeddings.vectors, seconds, settings["vb.stranger"])
    winners, labels = np.unique(q.argmax(axis=1), return_inverse=True)
    return {"labels": labels, "posteriors": q[:, winners].astype(np.float32)}


def _directions(evidence: Evidence, seconds: Array) -> Array:
    vectors = evidence.segment_vectors()
    return vectors - np.average(vectors, axis=0, weights=seconds)


def _cosine_start(labels: Array, evidence: Evidence, seconds: Array, speakers: int) -> Array:
    vectors, members = _directions(evidence, seconds), one_hot(labels).T * seconds
    largest = np.sort(np.argsort(-members.sum(axis=1), kind="stable")[:speakers])
    return starts.cosine_start(vectors, members[largest] @ unit_length(vectors))
