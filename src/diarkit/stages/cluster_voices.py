"""What stage 7 knows of each cluster's voice."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from diarkit.algorithms import network, spans
from diarkit.algorithms.evidence import Evidence
from diarkit.algorithms.plda import unit_length
from diarkit.algorithms.sampling import sample_of
from diarkit.algorithms.scorer import Scorer
from diarkit.algorithms.speaker_clusters import Description, Pooling, SpeakerClusters
from diarkit.arrays import FRAME_RATE, Array, sum_by_label, to_frames
from diarkit.config.settings import Settings
from diarkit.models.model import Model
from diarkit.models.pretrained import SpeakerEmbedding
from diarkit.stages.method import Describer, Products
from diarkit.stages.weights import seconds_of, windows_of
from diarkit.threads import Jobs

SENTENCE = 3  # seconds; shorter stretches count for less, since they are mostly murmurs, laughter and stray sounds


def from_embeddings(recording: Products, settings: Settings, model: Model) -> Description:
    """By the segments' own embeddings, in the space in which the scorer compares them."""
    embeddings, seconds = recording["embeddings"], _telling_seconds(recording)
    description = summed(recording, settings, embeddings.evidence(seconds), seconds, embeddings.embedder.comparable)
    return description._replace(pooling=_pooling(recording, seconds))


def from_samples(recording: Products, settings: Settings, model: Model) -> Description:
    """By a pretrained model's embedding of a sample of each cluster."""
    embedding, by_segment = model[SpeakerEmbedding], _telling_seconds(recording)
    seconds = sum_by_label(by_segment, recording["labels"])
    vectors: dict[int, Array] = {}
    jobs = Jobs[dict[int, Array]](vectors.update)
    for cluster, sample in _samples(recording, settings, embedding.bank.sample_rate):
        jobs.add(lambda row, samples: {row: embedding.embed(samples)}, cluster, sample)
    jobs.finish()
    evidence = Evidence(seconds[:, None], seconds[:, None] * np.array([vectors[row] for row in range(len(seconds))]))
    return Description(evidence, seconds, _by_window(recording, settings), unit_length, _pooling(recording, by_segment))


OWN = Describer(lambda recording, model: recording["embeddings"].embedder.identity, from_embeddings)
PRETRAINED = Describer(lambda recording, model: model[SpeakerEmbedding].identity, from_samples)


def summed(
    recording: Products, settings: Settings, evidence: Evidence, seconds: Array, to_vectors: Callable[[Array], Array]
) -> Description:
    """From the segments' evidence and seconds."""
    counts, rho, seconds = (
        sum_by_label(each, recording["labels"]) for each in (evidence.counts, evidence.rho, seconds)
    )
    return Description(replace(evidence, counts=counts, rho=rho), seconds, _by_window(recording, settings), to_vectors)


def table_of(description: Description, speakers: Array) -> Array:
    """A row a speaker, given each cluster's speaker: seconds, share of the talk, and then the vector."""
    voices = SpeakerClusters(description._replace(pooling=None).summed(speakers), Scorer({})).voices
    return np.column_stack([voices.seconds, voices.shares, voices.vectors]).astype(np.float32)


def pooled_network(recording: Products) -> str | None:
    """The identity of the network whose features the descriptions pool. Other embeddings have none."""
    embedder = recording["embeddings"].embedder if recording.keys() >= {"embeddings", "moments"} else None
    return embedder.identity if embedder and embedder.network else None


def _pooling(recording: Products, seconds: Array) -> Pooling | None:
    if not pooled_network(recording):
        return None
    embedder = recording["embeddings"].embedder
    layers, shape = embedder.network
    sums = network.sum_moments(recording["moments"], recording["segments"], seconds, recording["labels"], shape)
    overall = sums.sum(axis=0) / seconds.sum()
    return Pooling(sums, overall, lambda moments: embedder.comparable(network.embed(moments, layers)))


def _telling_seconds(recording: Products) -> Array:
    segments, labels, seconds = recording["segments"], recording["labels"], seconds_of(recording)
    stretch = np.cumsum(np.r_[0, (segments[1:, 0] > segments[:-1, 1]) | (labels[1:] != labels[:-1])])
    lengths = np.bincount(stretch, spans.lengths(spans.share_out(segments)).clip(1))[stretch] / FRAME_RATE
    seconds *= (lengths / SENTENCE).clip(max=1)
    if "embeddings" in recording:
        for rows in np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1]):
            seconds[rows] /= recording["embeddings"].repeats(rows)
    return seconds


def _by_window(recording: Products, settings: Settings) -> Array:
    labels, seconds = recording["labels"], seconds_of(recording)
    windows = windows_of(seconds, settings)
    table = np.zeros((labels.max() + 1, windows.max() + 1), np.float32)
    np.add.at(table, (labels, windows), seconds)
    return table


def _samples(recording: Products, settings: Settings, sample_rate: int) -> Iterator[tuple[int, Array]]:
    """Yield each cluster and its sample as soon as its last piece is decoded, so that little audio is held."""
    from diarkit.audio.excerpts import excerpts  # Every stage's program loads this module, and few need FFmpeg.
    from diarkit.audio.reader import open_audio

    labels, overlap = recording["labels"], spans.bridge(recording.get("overlap", spans.no_spans()))
    length = to_frames(settings["pretrained.sample"])
    samples = [
        sample_of(spans.bridge(recording["segments"][labels == row]), overlap, length) for row in np.unique(labels)
    ]
    pieces, owners = np.concatenate(samples), np.repeat(np.arange(len(samples)), list(map(len, samples)))
    order, held = np.argsort(pieces[:, 0], kind="stable"), dict[int, list[Array]]()
    with open_audio(recording["audio"], settings["audio.track"]) as audio:
        cuts = excerpts(audio, settings["audio.channel"] or None, sample_rate, pieces[order])
        for owner, cut in zip(owners[order].tolist(), cuts, strict=True):
            held.setdefault(owner, []).append(cut)
            if len(held[owner]) == len(samples[owner]):
                yield owner, np.concatenate(held.pop(owner))
