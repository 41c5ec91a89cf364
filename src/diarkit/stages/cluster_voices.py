"""What stage 7 knows of each cluster's voice."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from diarkit.algorithms import network, spans
from diarkit.algorithms.evidence import Evidence
from diarkit.algorithms.plda import unit_length
from diarkit.algorithms.sampling import sample_of
from diarkit.algorithms.scorer import Scorer
from diarkit.algorithms.speaker_clusters import Description, Pooling, SpeakerClusters, merge_speakers
from diarkit.arrays import FRAME_RATE, Array, sum_by_label, to_frames
from diarkit.config.settings import Settings
from diarkit.models.model import Model
from diarkit.models.pretrained import SpeakerEmbedding
from diarkit.models.scorers import Scorers
from diarkit.stages.method import Describer, Products
from diarkit.stages.weights import seconds_of, windows_of
from diarkit.threads import Jobs

SURE = 3  # log-odds
SENTENCE = 3  # seconds; shorter stretches count for less, since they are mostly murmurs, laughter and stray sounds


def from_embeddings(recording: Products, settings: Settings, model: Model) -> Description:
    """By the segments' own embeddings, in the space in which the scorer compares them."""
    embeddings, seconds = recording["embeddings"], _telling_seconds(recording)
    description = summed(recording, settings, embeddings.evidence(seconds), seconds, embeddings.embedder.comparable)
    return description._replace(pooling=_pooling(recording, seconds))


def from_samples(recording: Products, settings: Settings, model: Model) -> Description:
    """By a pretrained model's embedding of a sample of each cluster."""
    embedding, length = model[SpeakerEmbedding], to_frames(settings["pretrained.sample"])
    lengths = np.full(recording["labels"].max() + 1, length)
    if network_identity := pooled_network(recording):
        own = from_embeddings(recording, settings, model)
        seconds, pooling = own.seconds, own.pooling
        lengths[_surely_repeated(own, model[Scorers].for_model(network_identity, network=network_identity))] //= 2
    else:
        seconds, pooling = sum_by_label(_telling_seconds(recording), recording["labels"]), None
    vectors: dict[int, Array] = {}
    jobs = Jobs[dict[int, Array]](vectors.update)
    for cluster, sample in _samples(recording, settings, lengths, embedding.bank.sample_rate):
        jobs.add(lambda row, samples: {row: embedding.embed(samples)}, cluster, sample)
    jobs.finish()
    evidence = Evidence(seconds[:, None], seconds[:, None] * np.array([vectors[row] for row in range(len(seconds))]))
    return Description(evidence, seconds, _by_window(recording, settings), unit_length, pooling)


def _surely_repeated(own: Description, scorer: Scorer) -> list[int]:
    """The clusters that our own network is sure are the person of a longer one. Half a sample is enough to check that.

    To leave them out would lose the pretrained model's veto, and to halve the longer one's too would lose accuracy.
    """
    clusters = SpeakerClusters(own, lambda left, right: scorer(left, right) - SURE)
    return [merge.second for merge in merge_speakers(clusters, most=len(own.seconds))]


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


def _samples(recording: Products, settings: Settings, lengths: Array, sample_rate: int) -> Iterator[tuple[int, Array]]:
    """Yield each cluster and its sample as soon as its last piece is decoded, so that little audio is held."""
    from diarkit.audio.excerpts import excerpts  # Every stage's program loads this module, and few need FFmpeg.
    from diarkit.audio.reader import open_audio

    labels, overlap = recording["labels"], spans.bridge(recording.get("overlap", spans.no_spans()))
    samples = [
        sample_of(spans.bridge(recording["segments"][labels == row]), overlap, length)
        for row, length in enumerate(lengths.tolist())
    ]
    pieces, owners = np.concatenate(samples), np.repeat(np.arange(len(samples)), list(map(len, samples)))
    order, held = np.argsort(pieces[:, 0], kind="stable"), dict[int, list[Array]]()
    with open_audio(recording["audio"], settings["audio.track"]) as audio:
        cuts = excerpts(audio, settings["audio.channel"] or None, sample_rate, pieces[order])
        for owner, cut in zip(owners[order].tolist(), cuts, strict=True):
            held.setdefault(owner, []).append(cut)
            if len(held[owner]) == len(samples[owner]):
                yield owner, np.concatenate(held.pop(owner))
