"""A result in each of the formats that people use."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.export.json_record import format_record
from diarkit.export.page import format_page, format_page_file
from diarkit.export.suffixes import SUFFIXES, file_name, format_named_by
from diarkit.files.user_files import save_text
from diarkit.formats.renaming import without_self_overlap
from diarkit.formats.rttm import format_rttm

CSV_HEADER = "recording,start,end,speaker,confidence\n"


def format_result(result: Annotation, format: str) -> str:
    match format:
        case "rttm":
            return _rttm(result)
        case "json":
            return format_record(result)
        case "csv":
            return _csv(result)
        case "textgrid":
            return _textgrid(result)
        case "audacity":
            return "".join(f"{turn.start:.3f}\t{turn.end:.3f}\t{turn.speaker}\n" for turn in result.turns)
        case "html":
            return format_page(result, None)
    raise DiarkitError(f"{format!r} is not one of the formats: {', '.join(SUFFIXES)}")


def write_result(result: Annotation, path: Path, format: str | None = None) -> None:
    save_text(path, format_for_file(result, format or format_named_by(path) or path.name, path))


def format_for_file(result: Annotation, format: str, path: Path, home: Path | None = None) -> str:
    """The text for `path`. `home` is as for `format_page_file`."""
    return format_page_file(result, path, home) if format == "html" else format_result(result, format)


def experiment_files(
    result: Annotation, formats: Iterable[str], mirror: bool, output: Path, home: Path
) -> Iterator[tuple[Path, str]]:
    """A recording's own files, with a folder a format: each one's path in `output`, and its text.

    They will end up in `home`. RTTM is not among them, since it is one file for all recordings.
    """
    for form in sorted(set(formats) - {"rttm"}):
        name = Path(form, file_name(result.recording, form, mirror))
        yield name, format_for_file(result, form, output / name, home / name.parent)


def _rttm(result: Annotation) -> str:
    owners: dict[str, str] = {}
    for name in result.speakers:
        if (other := owners.setdefault(to_id(name), name)) != name:
            raise DiarkitError(f"{result.recording}: {other!r} and {name!r} would both be {to_id(name)} in RTTM")
    fields = {name: field for field, name in owners.items()}
    return format_rttm(result.recording, (turn._replace(speaker=fields[turn.speaker]) for turn in result.turns))


def inert(text: str) -> str:
    """For a cell that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _csv(result: Annotation) -> str:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(
        (inert(result.recording), f"{start:.3f}", f"{end:.3f}", inert(speaker), confidence)
        for start, end, speaker, confidence in result.turns
    )
    return CSV_HEADER + table.getvalue()


def _textgrid(result: Annotation) -> str:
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
