"""The cases that scorers are fitted to and judged on: recordings as they are, and harder ones made from them."""

import glob
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from diarkit.algorithms import spans
from diarkit.audio.reader import read_mono
from diarkit.formats.rttm import read_rttm, read_uem
from diarkit.training.simulation.augment import telephone
from diarkit.turn import Turn

RATE = 16000
LEAST_ALONE = 15  # seconds of speech, for a person to be cut out


class Case(NamedTuple):
    source: str
    kind: str
    samples: np.ndarray
    reference: list[Turn]
    regions: list[tuple[float, float]] | None
    shift: float = 0  # seconds cut from the start


def read_case(source: str, file: Path, shift: float) -> Case:
    samples = read_mono(file, RATE)[round(shift * RATE) :]
    if not file.with_suffix(".rttm").exists():
        return Case(source, "one person", samples, [Turn(0, len(samples) / RATE, file.stem)], None, shift)
    (turns,), uem = read_rttm(file.with_suffix(".rttm")).values(), file.with_suffix(".uem")
    regions = (
        [(max(start - shift, 0), end - shift) for start, end in read_uem(uem)[file.stem]] if uem.exists() else None
    )
    return Case(source, "", samples, moved(turns, -shift), regions, shift)


def moved(turns: list[Turn], seconds: float) -> list[Turn]:
    return [Turn(max(turn.start + seconds, 0), max(turn.end + seconds, 0), turn.speaker) for turn in turns]


def each_alone(case: Case) -> Iterator[Case]:
    def mask(turns: list[Turn], margin: float) -> np.ndarray:
        edges = (np.reshape([turn[:2] for turn in turns], (-1, 2)) + np.array([-margin, margin])) * RATE
        return spans.to_mask(edges.astype(np.int64), len(case.samples))

    for person in sorted({turn.speaker for turn in case.reference}):
        own = [turn for turn in case.reference if turn.speaker == person]
        kept = mask(own, 0.15) & ~mask([turn for turn in case.reference if turn.speaker != person], 0.15)
        if kept.sum() > LEAST_ALONE * RATE:
            yield Case(case.source, "each person alone", case.samples * kept, own, None)


def joined(cases: list[Case]) -> Case:
    starts = np.cumsum([0, *(len(case.samples) / RATE for case in cases)])
    turns = [turn for case, start in zip(cases, starts, strict=False) for turn in moved(case.reference, start)]
    return Case(cases[0].source, "joined", np.concatenate([case.samples for case in cases]), turns, None)


def all_cases(
    patterns: Mapping[str, str], shifts: Sequence[float], join: Collection[str], cut: Collection[str]
) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for source, pattern in patterns.items():
        for shift in shifts:
            cases = [read_case(source, Path(file), shift) for file in sorted(glob.glob(pattern))]  # noqa: PTH207
            yield from cases
            if source in join:
                yield joined(cases)
            if shift == shifts[0]:
                for case in cases:
                    line = telephone(case.samples, rng).astype(np.float32)
                    yield case._replace(kind=f"{case.kind} by telephone".strip(), samples=line)
                    yield from each_alone(case) if source in cut else ()
