"""The names, types and ranges of the settings. Their values and meanings are in conf/default.yaml."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from diarkit.limits import MAX_CHANNELS, MAX_SPEAKERS


class Range(NamedTuple):
    low: float
    high: float


Share = Annotated[float, Range(0, 1)]
Seconds = Annotated[float, Range(0, 3600)]
Duration = Annotated[float, Range(0.1, 3600)]
Weight = Annotated[float, Range(0, 1000)]
Scale = Annotated[float, Range(0.001, 1000)]
Level = Annotated[float, Range(-1000, 1000)]
Speakers = Annotated[int, Range(1, MAX_SPEAKERS)]
Count = Annotated[int, Range(1, 10**7)]


class AudioSettings(NamedTuple):
    channel: Annotated[int, Range(0, MAX_CHANNELS)]
    track: Annotated[int, Range(0, MAX_CHANNELS)]
    speaker_per_channel: bool


class SpeakerSettings(NamedTuple):
    min: Speakers
    max: Speakers
    usual_speech: Annotated[float, Range(1, 10**6)]


class MfccSettings(NamedTuple):
    sample_rate: Literal[8000, 16000]
    bands: Annotated[int, Range(13, 64)]
    cepstra: Annotated[int, Range(13, 64)]


class SpeechSettings(NamedTuple):
    method: Literal["energy", "network"]
    threshold: Share
    energy_threshold: Share
    depth: Weight
    shortest_pause: Seconds
    shortest: Seconds
    overlap: bool
    overlap_threshold: Share


class ChangeSettings(NamedTuple):
    method: Literal["bic", "uniform"]
    penalty: Weight
    margin: Annotated[float, Range(0.2, 5)]
    length: Duration


class BicSettings(NamedTuple):
    method: Literal["hac", "off"]
    penalty: Weight
    clusters: Speakers
    mean_duration: Duration


class EmbeddingSettings(NamedTuple):
    method: Literal["ivector", "xvector", "off"]
    context: Seconds


class VbSettings(NamedTuple):
    start: Literal["cosine", "random", "ward", "off"]
    clusters: Speakers
    centring: Share
    fa: Scale
    fb: Scale
    stay: Annotated[float, Range(0, 0.999)]
    iterations: Count
    stranger: Annotated[float, Range(-1, 1)]


class PldaSettings(NamedTuple):
    method: Literal["hac", "cosine", "off"]
    centring: Share
    threshold: Level
    doubt: Weight
    crowd: Weight
    turn_taking: Weight


class TurnSettings(NamedTuple):
    pause: Seconds
    bridge: Seconds
    shortest: Seconds


class ScoringSettings(NamedTuple):
    collar: Seconds
    skip_overlap: bool


class IvectorTraining(NamedTuple):
    enabled: bool
    gaussians: Annotated[int, Range(2, 4096)]
    factors: Annotated[int, Range(2, 600)]
    speaker_factors: Annotated[int, Range(1, 600)]
    ubm_iterations: Count
    iterations: Count


class NetworkTraining(NamedTuple):
    enabled: bool
    steps: Count
    detector_steps: Count


@dataclass(frozen=True)
class Settings:
    audio: AudioSettings
    speakers: SpeakerSettings
    mfcc: MfccSettings
    speech: SpeechSettings
    changes: ChangeSettings
    bic: BicSettings
    embeddings: EmbeddingSettings
    vb: VbSettings
    plda: PldaSettings
    turns: TurnSettings
    scoring: ScoringSettings
    train_ivector: IvectorTraining
    train_network: NetworkTraining

    @property
    def uses_ivectors(self) -> bool:
        return self.embeddings.method == "ivector"

    @property
    def uses_network(self) -> bool:
        return self.speech.method == "network" or self.embeddings.method == "xvector"

    @property
    def uses_mfcc(self) -> bool:
        methods = (self.speech.method, self.changes.method, self.bic.method)
        return self.uses_ivectors or self.audio.speaker_per_channel or not {"energy", "bic", "hac"}.isdisjoint(methods)

    @property
    def counting_stage(self) -> str:
        """The last stage that clusters: it must meet a requested maximum of speakers."""
        return "plda" if self.plda.method != "off" else "vb" if self.vb.start != "off" else "bic"
