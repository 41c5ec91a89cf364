"""Turns from our JSON, from CSV as a spreadsheet saves it, and from Audacity's labels."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from diarkit.annotation import Annotation, Voice
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.files.json_text import json_values
from diarkit.files.text import composed, parse_seconds, read_lines, read_text
from diarkit.turn import Turn

_COLUMNS = ("start", "end", "speaker")
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")


def parse_turn(start: object, end: object, speaker: object, place: str, confidence: object = None) -> Turn:
    """Editors write a decimal comma in many countries."""
    first, last = (parse_seconds(str(time).replace(",", "."), place) for time in (start, end))
    if last < first:
        raise DiarkitError(f"{place}: the turn ends at {end}, before it starts at {start}")
    if not isinstance(speaker, str) or not speaker.strip():
        raise DiarkitError(f"{place}: the turn at {first:g} s has no speaker's name")
    number = str(confidence).replace(",", ".")
    is_share = re.fullmatch(r"0(\.\d+)?|1(\.0+)?", number)
    return Turn(first, last, composed(" ".join(speaker.split())), float(number) if is_share else None)


def annotation_of(recording: str, turns: list[Turn], duration: float = 0, audio: Path | None = None) -> Annotation:
    end = max([duration, *(turn.end for turn in turns)])
    return Annotation(to_id(recording), end, sorted(turns, key=lambda turn: turn[:3]), audio=audio)


def read_json(path: Path) -> Iterator[Annotation]:
    return (_from_record(record, path) for record in json_values(read_text(path), path))


def _from_record(record: Any, path: Path) -> Annotation:
    rows = record.get("turns") if isinstance(record, dict) else None
    if not isinstance(rows, list) or not all(isinstance(row, dict) and row.keys() >= {*_COLUMNS} for row in rows):
        raise DiarkitError(f'{path}: not a result: it needs "turns", each with a start, an end and a speaker')
    turns = [
        parse_turn(row["start"], row["end"], row["speaker"], f"{path}: turn {number}", row.get("confidence"))
        for number, row in enumerate(rows, start=1)
    ]
    duration = parse_seconds(str(record.get("duration") or 0), f"{path}: duration")
    audio = path.parent / source if isinstance(source := record.get("source"), str) else None
    found = annotation_of(str(record.get("recording") or path.stem), turns, duration, audio)
    try:
        return _with_speakers(found, record.get("speakers") or [])
    except (KeyError, TypeError, ValueError, OverflowError):
        raise DiarkitError(f'{path}: its "speakers" are not as diarkit writes them; mend or remove them') from None


def _with_speakers(found: Annotation, speakers: list[dict[str, Any]]) -> Annotation:
    """What the record knows of those who still have turns. Their statistics follow from the turns."""
    names = set(found.speakers)
    rows = {row["speaker"]: row for row in speakers if isinstance(row, dict) and row.get("speaker") in names}

    def table(key: str) -> dict[str, Any]:
        return {name: row[key] for name, row in rows.items() if row.get(key) is not None}

    return replace(
        found,
        channels={name: int(channel) for name, channel in table("channel").items()},
        match_scores={name: float(score) for name, score in table("match_score").items()},
        voices={
            name: Voice(np.fromiter(voice["embedding"], np.float32), float(voice["seconds"]), 1, str(voice["model"]))
            for name, voice in table("voice").items()
        },
    )


def read_csv(path: Path) -> Iterator[Annotation]:
    text = read_text(path)
    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
    turns: dict[str, list[Turn]] = {}
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        if not {*header} >= {*_COLUMNS}:
            raise DiarkitError(f"{path}:1: the first line must name the columns start, end and speaker")
        for cells in (cells for cells in rows if "".join(cells).strip()):
            row = dict.fromkeys(header, "") | {
                name: _FORMULA_GUARD.sub("", cell) for name, cell in zip(header, cells, strict=False)
            }
            place, recording = f"{path}:{rows.line_num}", row.get("recording", path.stem).strip()
            if any(cells[len(header) :]):
                raise DiarkitError(f"{place}: more cells than columns; put quotes around a cell with a comma")
            if not recording:
                raise DiarkitError(f"{place}: the recording's cell is empty")
            turn = parse_turn(row["start"], row["end"], row["speaker"], place, row.get("confidence"))
            turns.setdefault(recording, []).append(turn)
    except csv.Error as error:
        raise DiarkitError(f"{path}:{rows.line_num}: not CSV: {error}") from None
    return (annotation_of(recording, own) for recording, own in turns.items())


def read_audacity(path: Path) -> Iterator[Annotation]:
    turns = []
    for place, line in read_lines(path):
        if line.startswith("\\"):  # the frequencies of the label above
            continue
        start, end, name = [*line.split("\t", 2), "", ""][:3]
        if not end:
            raise DiarkitError(f"{place}: not Audacity's labels: expected a start, an end and a name, with tabs")
        if start != end:  # A point is a note, not a turn.
            turns.append(parse_turn(start, end, name, place))
    yield annotation_of(path.stem, turns)
