"""Each final speaker's voice as the scorer takes it, for matching across recordings."""

import numpy as np

from diarkit.annotation import Voice
from diarkit.config.settings import Settings
from diarkit.errors import DiarkitError
from diarkit.models.model import Model
from diarkit.stages import cluster_voices, merging
from diarkit.stages.method import Products


def require_voices(settings: Settings) -> None:
    """Refuse a system that describes no voices, before it reads any audio."""
    if settings["audio.speaker_per_channel"]:
        raise DiarkitError("voices are not described with --speaker-per-channel; diarize each channel with --channel N")
    if settings["embeddings.method"] == "off" and settings["plda.method"] != "pretrained":
        raise DiarkitError("voices cannot be described without embeddings; use the preset default or accurate")


def speaker_voices(recording: Products, settings: Settings, model: Model) -> dict[int, Voice]:
    """By stage 7's label. A speaker who exists only to meet a requested count may have none."""
    if "labels" not in recording:
        return {}
    table = recording.get("speaker_voices")
    if table is None:  # Stage 7 is off, or did not use the scorer.
        _, description = merging.describe(recording, settings, model)
        table = cluster_voices.table_of(description, np.arange(len(description.seconds)))
    identity = merging.describer(recording, settings, model)
    return {label: Voice(row[2:], float(row[0]), float(row[1]), identity) for label, row in enumerate(table)}
