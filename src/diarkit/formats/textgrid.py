"""Praat's TextGrid, read in its long or short text form."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from diarkit.annotation import Annotation
from diarkit.errors import DiarkitError
from diarkit.files.text import composed, read_text
from diarkit.formats.parsing import annotation_of, parse_turn
from diarkit.formats.renaming import without_self_overlap
from diarkit.turn import OUR_NAME, Turn

# Praat reads only the texts and the free-standing numbers, so the two forms are one.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|(?<![^\s=])(-?\d[\d.eE+-]*)(?!\S)')
_NUMBERED = re.compile(rf"{OUR_NAME}|person\d+")
# as aligners and ELAN name them: `words`, `Ann - phones`, `words@Ann`
_UNIT = r"(?P<unit>word|phone|phoneme|syllable|utterance)s?"
_UNIT_TIERS = [
    re.compile(form, re.IGNORECASE) for form in (rf"(?:(?P<owner>.+?) ?[-_:] ?)?{_UNIT}", rf"{_UNIT}@(?P<owner>.+)")
]
_SENTENCE = re.compile(r".*(\w{3}[.?!\u2026]|[\u3002\uff01\uff1f])|\S+( \S+)*?( [a-z']+,?){2}( \S+)*")
MOST_NAMES = 30  # that one tier may use only once

log = logging.getLogger(__name__)


class _Tier(NamedTuple):
    name: str
    intervals: list[Turn]  # those with a label, which stands as their speaker


def read_textgrid(path: Path) -> Iterator[Annotation]:
    with path.open("rb") as file:
        if file.read(12) == b"ooBinaryFile":
            raise DiarkitError(f'{path}: is a binary TextGrid; in Praat, use "Save as text file"')
    values = (match[match.lastindex] for match in _VALUE.finditer(read_text(path)) if match.lastindex)
    try:
        duration, tiers = _parse((value.replace('""', '"') for value in values), path)
    except (StopIteration, ValueError):
        raise DiarkitError(f"{path}: not a whole TextGrid; save it again from Praat") from None
    yield annotation_of(path.stem, list(_turns(_of_speakers(tiers, path), path)), duration)


def _parse(values: Iterator[str], path: Path) -> tuple[float, list[_Tier]]:
    def take(count: int) -> list[str]:
        return [next(values) for _ in range(count)]

    _, kind, _, duration, tier_count = take(5)
    if kind != "TextGrid":
        raise ValueError
    tiers = []
    for _ in range(int(tier_count)):
        kind, name, _, _, count = take(5)
        rows = [take(3 if kind == "IntervalTier" else 2) for _ in range(int(count))]
        if kind == "IntervalTier":  # The other kind holds points, which are notes.
            place = f"{path}: tier {name!r}"
            turns = [parse_turn(start, end, label, place) for start, end, label in rows if label.strip()]
            tiers.append(_Tier(composed(" ".join(name.split())), turns))
    if next(values, None) is not None:
        raise ValueError
    return float(duration), [tier for tier in tiers if tier.name or tier.intervals]


def _of_speakers(tiers: list[_Tier], path: Path) -> list[_Tier]:
    """Keep one tier a person. In a tier of what was said, the labels are emptied."""
    people: list[_Tier] = []
    units: list[tuple[re.Match[str], _Tier]] = []
    for tier in tiers:
        unit = next(filter(None, (form.fullmatch(tier.name) for form in _UNIT_TIERS)), None)
        if unit and not any(turn.speaker == tier.name or _NUMBERED.fullmatch(turn.speaker) for turn in tier.intervals):
            units.append((unit, tier))
        elif tier.name and _holds_speech(tier, {each.name for each in tiers}):
            if len(tiers) == 1:
                log.warning("%s: the tier %r holds words, so its name is taken for the speaker", path, tier.name)
            people.append(_said_by(tier.name, tier))
        else:
            people.append(tier)
    owners = {unit["owner"] for unit, _ in units}
    people = [_said_by(tier.name, tier) if tier.name in owners else tier for tier in people]
    for unit, tier in sorted(units, key=lambda pair: len(pair[1].intervals)):  # The longest stretches come first.
        if tier.intervals and unit["owner"] and not any(own for name, own in people if name == unit["owner"]):
            people.append(_said_by(unit["owner"], tier))
    if unowned := [tier.name for unit, tier in units if tier.intervals and not unit["owner"]]:
        if not any(tier.intervals for tier in people):
            raise DiarkitError(f"{path}: the tier {unowned[0]!r} names no speaker; give it its speaker's name")
        log.warning("%s: the tier %r names no speaker, and is left out", path, unowned[0])
    return people


def _holds_speech(tier: _Tier, names: Collection[str]) -> bool:
    """Names recur, and sentences do not."""
    labels = Counter(turn.speaker for turn in tier.intervals)
    once = [label for label, count in labels.items() if count == 1 and label not in names]
    once = [label for label in once if not _NUMBERED.fullmatch(label)]
    sentences = sum(bool(_SENTENCE.fullmatch(label)) for label in once)
    return sentences > max(labels.total() / 2, 1) or len(once) > max(MOST_NAMES, len(labels) / 2)


def _said_by(name: str, tier: _Tier) -> _Tier:
    return _Tier(
        name, [turn if _NUMBERED.fullmatch(turn.speaker) else turn._replace(speaker="") for turn in tier.intervals]
    )


def _turns(tiers: list[_Tier], path: Path) -> Iterator[Turn]:
    """We write the speaker as both the tier's name and the label. People change either, or type the words."""
    counts = [Counter(turn.speaker for turn in intervals if turn.speaker) for _, intervals in tiers]
    has_our_layout = any(name in labels for (name, _), labels in zip(tiers, counts, strict=True))
    speakers, labels_are_names = {tier.name: tier.name for tier in tiers}, []
    for (name, _), labels in zip(tiers, counts, strict=True):
        usual = max(labels, key=labels.__getitem__, default="")
        is_shared = len(tiers) == 1 and len(labels) > 1
        is_renamed = bool(name) and name not in labels and not is_shared and bool(_NUMBERED.fullmatch(usual))
        if is_renamed:
            speakers.setdefault(usual, name)
        # A label that all tiers have, such as "speech", names nobody. Nor does a lone sentence.
        is_a_name = sum(usual in others for others in counts) == 1 or usual in speakers
        is_relabelled = (
            len(labels) == 1
            and name != usual
            and (bool(_NUMBERED.fullmatch(name)) or (is_a_name and (labels[usual] > 1 or has_our_layout)))
        )
        if is_relabelled and not is_renamed and not _NUMBERED.fullmatch(name):
            log.warning("%s: the tier %r has the label %r, which is taken for its speaker", path, name, usual)
        labels_are_names.append(len(tiers) == 1 or not name or name in labels or is_renamed or is_relabelled)
    for (name, intervals), by_label in zip(tiers, labels_are_names, strict=True):
        for turn in intervals:
            label = turn.speaker or name
            yield turn._replace(speaker=speakers.get(label, label if by_label else name))


def format_textgrid(result: Annotation) -> str:
    """Praat's long form, with a tier a speaker. It needs a tier, and intervals that fill each tier once."""
    times: dict[str, list[float]] = {speaker: [] for speaker in result.speakers or [""]}
    for turn in without_self_overlap(result.turns):
        times[turn.speaker] += turn[:2]
    duration = max([result.duration, 0.01, *(turn.end for turn in result.turns)])
    extent = f"xmin = 0\nxmax = {duration}\n"
    parts = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n',
        f"{extent}tiers? <exists>\nsize = {len(times)}\nitem []:\n",
    ]
    for tier, (speaker, own) in enumerate(times.items(), start=1):
        name = speaker.replace('"', '""')
        edges = [0, *own, duration]
        intervals = [
            (start, end, name * (index % 2)) for index, (start, end) in enumerate(pairwise(edges)) if start < end
        ]
        parts.append(
            f'item [{tier}]:\nclass = "IntervalTier"\nname = "{name}"\n{extent}intervals: size = {len(intervals)}\n'
        )
        parts += [
            f'intervals [{number}]:\nxmin = {start}\nxmax = {end}\ntext = "{text}"\n'
            for number, (start, end, text) in enumerate(intervals, start=1)
        ]
    return "".join(parts)
