"""Each final speaker's voice as the scorer takes it. It also serves to match people across recordings."""

import numpy as np

from diarkit.annotation import Voice
from diarkit.config.settings import Settings
from diarkit.errors import DiarkitError
from diarkit.models.model import Model
from diarkit.stages import cluster_voices
from diarkit.stages.method import Describer, Products
from diarkit.stages.pipeline import plan


def describer_for(settings: Settings) -> Describer | None:
    """Stage 7's or, if that does not use the scorer, the segments' own embeddings."""
    methods = [task.method for task in plan(settings)]
    own = cluster_voices.OWN if any("embeddings" in method.writes for method in methods) else None
    return next((method.describer for method in methods if method.describer), own)


def require_voices(settings: Settings) -> None:
    """Refuse a system that describes no voices, before it reads any audio."""
    if settings["audio.speaker_per_channel"]:
        raise DiarkitError("voices are not described with --speaker-per-channel; diarize each channel with --channel N")
    if not describer_for(settings):
        raise DiarkitError("voices cannot be described without embeddings; use the preset default or accurate")


def speaker_voices(recording: Products, settings: Settings, model: Model) -> dict[int, Voice]:
    """By stage 7's label."""
    if "labels" not in recording or not (describer := describer_for(settings)):
        return {}
    table, count = list(recording.get("speaker_voices", ())), recording["labels"].max() + 1
    if len(table) < count:  # Stage 7 did not use the scorer, or made up speakers to meet a count.
        description = describer.describe(recording, settings, model)
        table += list(cluster_voices.table_of(description, np.arange(count))[len(table) :])
    identity = describer.identity(recording, model)
    return {label: Voice(row[2:], float(row[0]), float(row[1]), identity) for label, row in enumerate(table)}
