"""A row a turn, as CSV that a spreadsheet opens and saves."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.errors import DiarkitError
from diarkit.files.text import read_text
from diarkit.formats.parsing import FIELDS, annotation_of, parse_turn
from diarkit.turn import Turn

HEADER = "recording,start,end,speaker,confidence\n"
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")


def read_csv(path: Path) -> Iterator[Annotation]:
    text = read_text(path)
    rows = csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count))
    turns: dict[str, list[Turn]] = {}
    try:
        header = [name.strip().lower() for name in next(rows, [])]
        if not {*header} >= FIELDS:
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


def format_csv(result: Annotation) -> str:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows(
        (inert(result.recording), f"{start:.3f}", f"{end:.3f}", inert(speaker), confidence)
        for start, end, speaker, confidence in result.turns
    )
    return HEADER + table.getvalue()


def inert(text: str) -> str:
    """For a cell that a spreadsheet would take for a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
