"""Tables that say something of each recording, such as its domain: Kaldi's two columns, or a spreadsheet's."""

import csv
from collections.abc import Collection
from pathlib import Path

from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.files.text import composed, read_lines

_DELIMITERS = ("\t", ",", ";", " ")


def read_recording_table(path: Path, recordings: Collection[str]) -> dict[str, str]:
    """The second cell of each line whose first is one of the recordings. Headings and other recordings are skipped."""
    lines = list(read_lines(path))

    def rows(delimiter: str) -> list[tuple[str, str, list[str]]]:
        split = ((place, _cells(line, delimiter, place)) for place, line in lines)
        return [(place, key, cells) for place, (first, *cells) in split if (key := to_id(first)) in recordings]

    table: dict[str, str] = {}
    for place, recording, cells in max(map(rows, _DELIMITERS), key=lambda own: sum(any(row[2]) for row in own)):
        if any(cells[1:]):
            raise DiarkitError(f"{place}: more than two cells; expected a recording and one name")
        if any(cells) and table.setdefault(recording, cells[0]) != cells[0]:
            raise DiarkitError(f"{place}: '{recording}' is listed twice, with different values")
    if recordings and not table:
        raise DiarkitError(f"{path}: no line has a recording's id, such as '{min(recordings)}', and then a name")
    return table


def _cells(line: str, delimiter: str, place: str) -> list[str]:
    try:
        cells = (
            line.split(None, 1)
            if delimiter == " "
            else next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        )
    except csv.Error as error:
        raise DiarkitError(f"{place}: not a table: {error}") from None
    return [composed(" ".join(cell.split())) for cell in cells]
