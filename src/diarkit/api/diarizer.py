"""All stages in one process: the Python API, which the command uses too."""

import inspect
import logging
import os
import time
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from diarkit.api.outcome import result_of, warn_of_surprises
from diarkit.api.result import Result
from diarkit.arrays import Array
from diarkit.audio.reader import Audio, from_samples, rereadable
from diarkit.audio.sources import to_id
from diarkit.config.settings import Settings
from diarkit.corpora.corpus import read_speech
from diarkit.errors import DiarkitError, as_diarkit_errors, require_type
from diarkit.formats.rttm import read_rttm
from diarkit.limits import MAX_HOURS
from diarkit.models.model import Model
from diarkit.stages.method import Products
from diarkit.stages.pipeline import plan
from diarkit.stages.presets import audio_overrides, count_overrides, load_settings
from diarkit.stages.speaker_voices import require_voices, speaker_voices
from diarkit.threads import one_thread

FilePath = str | os.PathLike[str]

log = logging.getLogger(__name__)


class Diarizer:
    """Finds who spoke when, loading the model once for any number of recordings.

    `config` is a preset's name or a YAML file, `model` a folder made by `run.sh --train`, and `settings` changes
    single settings, as in `{"vb.fb": 8}`.
    """

    @as_diarkit_errors()
    def __init__(
        self,
        config: FilePath | Settings = "default",
        model: FilePath | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        require_type("a preset's name or a path", str | os.PathLike | Settings, config=config)
        require_type("a path", str | os.PathLike | None, model=model)
        require_type("a dictionary", Mapping | None, settings=settings)
        self.settings = load_settings(config, settings)
        self.model = Model(None if model is None else Path(model), self.settings)

    @as_diarkit_errors()
    def __call__(
        self,
        audio: FilePath | Array,
        *,
        sample_rate: int | None = None,
        num_speakers: int | None = None,
        min_speakers: int | None = None,
        max_speakers: int | None = None,
        channel: int | None = None,
        track: int | None = None,
        speech: FilePath | Sequence[Sequence[Any]] | None = None,
        embeddings: bool = False,
    ) -> Result:
        """Diarize a file, or samples at `sample_rate`. `speech` is an RTTM file or folder, or (start, end) pairs."""
        counts = {"num_speakers": num_speakers, "min_speakers": min_speakers, "max_speakers": max_speakers}
        require_type("a number", Real | None, sample_rate=sample_rate, channel=channel, track=track, **counts)
        overrides = count_overrides(*counts.values()) | audio_overrides(channel, track)
        known: dict[str, Any]
        if isinstance(audio, str | os.PathLike):
            name, known = to_id(Path(audio).stem), {"audio": Path(audio)}
        elif sample_rate is None:
            raise DiarkitError("audio: expected one path, or samples with a sample_rate")
        else:
            name, known = "samples", {"audio": _as_audio(audio, sample_rate)}
        if isinstance(speech, str | os.PathLike):
            known["oracle_speech"] = _regions_in(Path(speech), name if isinstance(known["audio"], Path) else None)
        elif speech is not None:
            known["oracle_speech"] = _checked_regions(speech)
        return self.run(name, known, load_settings(self.settings, overrides), embeddings)

    def run(self, name: str, known: Products, settings: Settings, embeddings: bool = False) -> Result:
        """Take one recording from stage 0's products to its result, which has `voices` if `embeddings` is set."""
        if embeddings:
            require_voices(settings)
        products, tasks = {**known, "name": name}, plan(settings)
        for part in (part for task in tasks for part in task.method.models):
            self.model[part]  # A model that cannot be had should say so before an hour of audio is read.
        with one_thread(), rereadable(known["audio"]) as products["audio"]:
            for task in tasks:
                started = time.perf_counter()
                products |= task.run(products, self.model)
                elapsed = time.perf_counter() - started
                log.log(logging.INFO if elapsed > 2 else logging.DEBUG, "%s: %s took %.1f s", name, task.stage, elapsed)
            voices = speaker_voices(products, settings, self.model) if embeddings else None
        result = result_of(name, {**products, "audio": known["audio"]}, voices)
        warn_of_surprises(result, products, settings)
        return result


def _as_audio(samples: object, sample_rate: float) -> Audio:
    try:
        return from_samples(np.asarray(samples), int(sample_rate))
    except (TypeError, ValueError, OverflowError) as error:
        raise DiarkitError(f"audio: expected an array of samples and a finite sample_rate: {error}") from None


def _regions_in(rttm: Path, recording: str | None) -> list[tuple[float, float | None]]:
    """Samples have no id, so their RTTM must be about one recording."""
    if recording is None:
        recording, *others = read_rttm(rttm) or ["samples"]
        if others:
            raise DiarkitError(f"{rttm}: labels several recordings, and samples have no id to pick one by")
    return read_speech(rttm, [recording])[recording]


def _checked_regions(speech: Sequence[Sequence[Any]]) -> list[tuple[float, float]]:
    try:
        regions = [(float(start), min(float(end), MAX_HOURS * 3600)) for start, end, *_ in speech]
        if all(0 <= start <= end for start, end in regions):
            return regions
    except (TypeError, ValueError):
        pass
    raise DiarkitError("speech: expected (start, end) pairs of seconds, each end after its start")


@as_diarkit_errors()
def diarize(
    audio: FilePath | Array,
    *,
    config: FilePath = "default",
    model: FilePath | None = None,
    settings: Mapping[str, object] | None = None,
    **options: Any,
) -> Result:
    """Find who spoke when in one recording. It takes the arguments of `Diarizer` and of calling one."""
    for name in options.keys() - inspect.signature(Diarizer.__call__).parameters.keys():
        raise DiarkitError(f"diarize has no argument '{name}'")
    return Diarizer(config, model, settings)(audio, **options)
