"""The cases that scorers are fitted to and judged on: recordings as they are, and harder ones made from them."""

import glob
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from diarkit.algorithms import spans
from diarkit.audio.reader import read_mono
from diarkit.formats.rttm import read_rttm, read_uem
from diarkit.training.simulation.augment import (
    filtered,
    gain,
    rms,
    room_response,
    steady_noise,
    telephone,
    through_codec,
)
from diarkit.turn import Turn

RATE = 16000
LEAST_ALONE = 15  # seconds of speech, for a person to be cut out
CROP_SECONDS, MOST_CROPS = (30, 60), 4
JOINED = "joined"


class Case(NamedTuple):
    source: str
    name: str
    condition: str
    samples: np.ndarray
    reference: list[Turn]
    regions: list[tuple[float, float]]
    is_timed: bool = True  # A monologue without labels has one turn, pauses and all.

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def between(self, start: float, end: float) -> "Case":
        """A part of it. A start before 0 adds silence."""
        first, last = round(start * RATE), round(end * RATE)

        def within(rows: list) -> Iterator[tuple]:
            cut = ((max(row[0], start) - start, min(row[1], end) - start, *row[2:]) for row in rows)
            return (row for row in cut if row[0] < row[1])

        return self._replace(
            samples=np.pad(self.samples[max(first, 0) : last], (max(-first, 0), 0)),
            reference=[Turn(*row) for row in within(self.reference)],
            regions=list(within(self.regions)),
        )


def read_case(source: str, file: Path) -> Case:
    samples, rttm, uem = read_mono(file, RATE), file.with_suffix(".rttm"), file.with_suffix(".uem")
    whole = (0.0, len(samples) / RATE)
    (turns,) = read_rttm(rttm).values() if rttm.exists() else [[Turn(*whole, file.stem)]]
    regions = list(map(tuple, read_uem(uem)[file.stem])) if uem.exists() else [whole]
    return Case(source, file.stem, "whole", samples, list(turns), regions, rttm.exists())


def by_telephone(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    yield case._replace(samples=telephone(case.samples, rng))


def in_crops(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    parts = min(int(case.seconds / CROP_SECONDS[0]), MOST_CROPS)
    for part in range(parts if parts > 1 else 0):
        room = case.seconds / parts
        length = rng.uniform(CROP_SECONDS[0], min(CROP_SECONDS[1], room))
        start = part * room + rng.uniform(0, room - length)
        if (crop := case.between(start, start + length)).reference:
            yield crop


def in_coded_crops(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    """Short calls, through a line and then Opus."""
    for crop in list(in_crops(case, rng))[::2] or [case]:
        yield crop._replace(samples=through_codec(telephone(crop.samples, rng), rng))


def after_silence(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    yield case.between(-rng.uniform(1, 5), case.seconds)


def each_alone(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    """The first two people who say enough, with the others silenced."""

    def mask(turns: list[Turn], margin: float) -> np.ndarray:
        edges = (np.reshape([turn[:2] for turn in turns], (-1, 2)) + np.array([-margin, margin])) * RATE
        return spans.to_mask(edges.astype(np.int64), len(case.samples))

    people = sorted({turn.speaker for turn in case.reference})
    for person in people[:2] if len(people) > 1 else ():
        own = [turn for turn in case.reference if turn.speaker == person]
        kept = mask(own, 0.15) & ~mask([turn for turn in case.reference if turn.speaker != person], 0.15)
        if kept.sum() > LEAST_ALONE * RATE:
            yield case._replace(samples=case.samples * kept, reference=own)


def moving_away(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    """Up to two minutes, which from some time on are quieter, duller and more reverberant."""
    case = case.between(0, min(case.seconds, 120))
    near, far = np.split(case.samples, [int(rng.uniform(0.3, 0.7) * len(case.samples))])
    moved = filtered(far, np.linspace(0, -rng.uniform(0, 12), 4), room_response(rng.uniform(0.2, 0.6), rng))
    yield case._replace(samples=np.r_[near, moved * (gain(-rng.uniform(3, 12)) * rms(far) / rms(moved))])


def in_noise(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    """Up to 90 s, in steady noise that is 3 to 15 dB below it."""
    case = case.between(0, min(case.seconds, 90))
    noise = steady_noise(len(case.samples), rng)
    yield case._replace(samples=case.samples + noise * (gain(-rng.uniform(3, 15)) * rms(case.samples) / rms(noise)))


def from_afar(case: Case, rng: np.random.Generator) -> Iterator[Case]:
    """Up to the last 90 s, in a reverberant room."""
    case = case.between(max(case.seconds - 90, 0), case.seconds)
    yield case._replace(samples=filtered(case.samples, np.zeros(2), room_response(rng.uniform(0.4, 0.9), rng)))


CONDITIONS: dict[str, Callable[[Case, np.random.Generator], Iterator[Case]]] = {
    "whole": lambda case, rng: iter([case]),
    "after silence": after_silence,
    "telephone": by_telephone,
    "crops": in_crops,
    "coded telephone crops": in_coded_crops,
    "one person alone": each_alone,
    "moving away": moving_away,
    "noise": in_noise,
    "far microphone": from_afar,
}


def joined(cases: list[Case]) -> Case:
    starts = np.cumsum([0, *(case.seconds for case in cases)]).tolist()
    turns = [
        Turn(turn.start + start, turn.end + start, turn.speaker)
        for case, start in zip(cases, starts, strict=False)
        for turn in case.reference
    ]
    samples = np.concatenate([case.samples for case in cases])
    return Case(cases[0].source, cases[0].source, JOINED, samples, turns, [(0, starts[-1])])


def all_cases(patterns: Mapping[str, str], conditions: Collection[str], join: Collection[str]) -> Iterator[Case]:
    """A case is the same whichever others are asked for."""
    for source, pattern in patterns.items():
        cases = [read_case(source, Path(file)) for file in sorted(glob.glob(pattern))]  # noqa: PTH207
        for case in cases:
            for condition in conditions:
                rng = np.random.default_rng(zlib.crc32(f"{case.name} {condition}".encode()))
                for made in CONDITIONS[condition](case, rng):
                    if made.reference:
                        yield made._replace(condition=condition, samples=made.samples.astype(np.float32))
        if source in join:
            yield joined(cases)
