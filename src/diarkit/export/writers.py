"""A result in each of the formats that people use."""

import csv
import io
from itertools import pairwise
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.export.json_record import format_record
from diarkit.export.page import format_page
from diarkit.export.page.playable_copy import with_playable_audio
from diarkit.export.suffixes import SUFFIXES, format_named_by
from diarkit.files.user_files import save_text
from diarkit.formats.rttm import format_rttm

CSV_HEADER = "recording,start,end,speaker,confidence\n"


def format_result(result: Annotation, format: str, folder: Path | None = None) -> str:
    """A page links to its audio from `folder`."""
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
            return format_page(result, folder)
    raise DiarkitError(f"{format!r} is not one of the formats: {', '.join(SUFFIXES)}")


def write_result(result: Annotation, path: Path, format: str | None = None) -> None:
    save_text(path, format_for_file(result, format or format_named_by(path) or path.name, path))


def format_for_file(result: Annotation, format: str, path: Path) -> str:
    """The text for `path`. For a page, this may write a copy of the audio beside it."""
    return format_result(with_playable_audio(result, path) if format == "html" else result, format, path.parent)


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
    """Praat's long form, with a tier a speaker. It needs a tier, and intervals that fill each tier."""
    duration = max(result.duration, 0.01)
    extent = f"xmin = 0\nxmax = {duration}\n"
    speakers = result.speakers or [""]
    parts = [
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n',
        f"{extent}tiers? <exists>\nsize = {len(speakers)}\nitem []:\n",
    ]
    for tier, speaker in enumerate(speakers, start=1):
        name = speaker.replace('"', '""')
        edges = [0, *(time for turn in result.turns if turn.speaker == speaker for time in turn[:2]), duration]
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
