"""BIC change detection on its own, as `diarkit changes` offers it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from diarkit.algorithms import spans
from diarkit.algorithms.changes import bic_curve, single_change
from diarkit.algorithms.spectra import Framer, Mfcc
from diarkit.arrays import FRAME_RATE, Array, to_frames
from diarkit.formats.audio import Resampler, open_audio
from diarkit.formats.sources import Source
from diarkit.pipeline.model import Model, mfcc_of
from diarkit.pipeline.settings import ChangeSettings, Settings
from diarkit.pipeline.stages import speech
from diarkit.pipeline.stages.changes import BIC_CEPSTRA, STEP, find_changes

TUTORIAL_MFCC = Mfcc(sample_rate=16000, frame_length=256, frame_shift=128, bands=23, low=20, high=8000, cepstra=13)
CURVE_REACH = 200  # frames on each side of a point of the curve, when there are many changes


class Changes(NamedTuple):
    times: list[float]
    waveform: Array  # rows of seconds and peak amplitude
    curve: Array  # rows of seconds and dBIC


def one_change(source: Source, settings: Settings, with_curve: bool) -> Changes:
    """The tutorial's method: the peak of dBIC over the whole clip."""
    mfcc, waveform = _analyse(source, TUTORIAL_MFCC, settings)
    rate = TUTORIAL_MFCC.sample_rate / TUTORIAL_MFCC.frame_shift
    search = (mfcc[:, BIC_CEPSTRA], settings.changes.penalty, round(settings.changes.margin * rate))
    change = single_change(*search)
    curve = np.column_stack(bic_curve(*search)) / [rate, 1] if with_curve else np.zeros((0, 2))
    return Changes([] if change is None else [change / rate], waveform, curve)


def all_changes(source: Source, settings: Settings, with_curve: bool) -> Changes:
    """The paper's method: a growing window over the speech, with the pauses taken out."""
    mfcc, waveform = _analyse(source, mfcc_of(settings), settings)
    by_energy = replace(settings, speech=settings.speech._replace(method="energy"))
    places = spans.frames_of(
        speech.run({"frames": len(mfcc), "mfcc": mfcc}, by_energy, Model(None, settings))["speech"]
    )
    spoken = mfcc[places]
    changes = find_changes(spoken, np.array([[0, len(spoken)]]), settings.changes)
    curve = list(_sliding_curve(spoken, places, settings.changes)) if with_curve else []
    return Changes((places[changes] / FRAME_RATE).tolist(), waveform, np.array(curve).reshape(-1, 2))


def _sliding_curve(spoken: Array, places: Array, options: ChangeSettings) -> Iterator[tuple[float, float]]:
    """Yield seconds, and dBIC for a change in the middle of the window there."""
    for middle in range(STEP, len(spoken), STEP):
        reach = min(CURVE_REACH, middle, len(spoken) - middle)
        if reach >= to_frames(options.margin):
            _, scores = bic_curve(spoken[middle - reach : middle + reach, BIC_CEPSTRA], options.penalty, reach)
            yield places[middle] / FRAME_RATE, scores[0]


def _analyse(source: Source, bank: Mfcc, settings: Settings) -> tuple[Array, Array]:
    """MFCCs, and each frame's time and peak."""
    framer = Framer(bank, lambda frames: np.column_stack([bank.cepstrum(frames), abs(frames).max(axis=1, initial=0)]))
    with open_audio(source, settings.audio.track) as audio:
        resampler = Resampler(audio.sample_rate, bank.sample_rate)
        for block in chain(audio.mono_blocks(settings.audio.channel or None), [None]):
            framer.push(resampler(block))
    table = framer.finish()
    return table[:, :-1], np.column_stack([np.arange(len(table)) * bank.frame_shift / bank.sample_rate, table[:, -1]])
