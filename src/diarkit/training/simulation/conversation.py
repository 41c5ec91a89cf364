"""Conversations simulated from single speakers' clips: turns, pauses, interruptions and backchannels."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from diarkit.algorithms import spans
from diarkit.algorithms.spectra import INT16_SCALE
from diarkit.arrays import Array, Spans
from diarkit.training.simulation.augment import WARPS, Augmenter, gain
from diarkit.training.voices import RATE, Clip, Voice

MARGIN = RATE // 4  # kept around a phrase: breaths and lip noise belong to a conversation, but are not speech
FADE = RATE // 50


class Style(NamedTuple):
    """Seconds, chances and decibels."""

    turn: float = 3.0  # the median; lengths are log-normal
    pause: float = 0.5  # the mean
    interruption: float = 0.2  # that a turn starts before the last one ends
    backchannel: float = 0.15  # that someone says a word during a turn
    level_spread: float = 4.0  # dB between speakers


class Conversation(NamedTuple):
    samples: Array
    speech: list[Spans]  # each voice's, in samples


def _phrases(voice: Voice, rng: np.random.Generator) -> Iterator[tuple[Clip, int, int]]:
    """Go through a voice's clips for ever, yielding each phrase with its place in its clip."""
    clips = [voice.clips[index] for index in rng.permutation(len(voice.clips))]
    return ((clip, start, end) for clip in cycle(clips) for start, end in clip.speech.tolist())


class _Talker:
    def __init__(self, voice: Voice, size: int, rng: np.random.Generator) -> None:
        self.phrases, self.rng = _phrases(voice, rng), rng
        self.track = np.zeros(size, np.float32)
        self.spoken: list[tuple[int, int]] = []

    def say(self, time: int, length: int) -> int:
        """Talk from `time` for about `length` samples. Returns when the talk ends."""
        time = max(time, self.spoken[-1][1] if self.spoken else 0)
        deadline = time + length
        while time < len(self.track):
            clip, start, end = next(self.phrases)
            cut = min(end, start + max(deadline - time, RATE // 4))
            before = clip.speech[clip.speech[:, 1] <= start, 1].max(initial=0)
            after = clip.speech[clip.speech[:, 0] >= end, 0].min(initial=len(clip.samples))
            first = max(start - min(MARGIN, time), before)
            piece = clip.samples[first : min(end + MARGIN, after) if cut == end else cut] / np.float32(INT16_SCALE)
            steps = np.arange(len(piece), dtype=np.float32)
            room = self.track[time - (start - first) :][: len(piece)]
            room += (piece * np.minimum(np.minimum(steps, steps[::-1]) / FADE, 1))[: len(room)]
            self.spoken.append((time, time + cut - start))
            time += cut - start
            if time >= deadline - RATE // 2:
                break
            time += int(RATE * self.rng.uniform(0.1, 0.5))
        return time


def simulate(voices: Sequence[Voice], seconds: float, style: Style, augmenter: Augmenter, warp: bool) -> Conversation:
    rng, size = augmenter.rng, round(seconds * RATE)
    speed = float(rng.choice(WARPS)) if warp else 1.0
    speakers = [_Talker(voice, int(size * speed) + 2, rng) for voice in voices]
    shares = rng.dirichlet(np.full(len(voices), 4.0))

    def other_than(talker: int) -> int:
        chances = shares * (np.arange(len(voices)) != talker) if len(voices) > 1 else shares
        return int(rng.choice(len(voices), p=chances / chances.sum()))

    time, current, waiting = int(RATE * rng.exponential(style.pause)), -1, list(rng.permutation(len(voices)))
    while time < size * speed:
        current = int(waiting.pop()) if waiting else other_than(current)  # Everyone gets a turn.
        end = speakers[current].say(time, int(RATE * rng.lognormal(np.log(style.turn), 0.8)))
        if len(voices) > 1 and rng.random() < style.backchannel:
            speakers[other_than(current)].say(int(rng.uniform(time, end)), int(RATE * rng.uniform(0.25, 0.9)))
        if len(voices) > 1 and rng.random() < style.interruption:
            time = max(end - int(RATE * rng.exponential(0.7)), (time + end) // 2)
        else:
            time = end + int(RATE * rng.exponential(style.pause))

    room, mix, speech = augmenter.room(), np.zeros(size, np.float32), []
    for talker in speakers:
        own = spans.smooth((np.array(talker.spoken).reshape(-1, 2) / speed).astype(np.int64).clip(0, size), 0, 1)
        if len(own):  # `place` gives the whole track unit level; the speech should have it.
            level = np.sqrt(spans.lengths(own).sum() / size) * gain(rng.normal(0, style.level_spread))
            mix += np.float32(level) * augmenter.place(talker.track, room, speed)[:size]
        speech.append(own)
    return Conversation(mix, speech)
