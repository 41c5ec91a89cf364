"""The times in a clip table: which columns hold them, in what unit, and with which decimal mark."""

import logging
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from diarkit.errors import DiarkitError
from diarkit.files.text import parse_seconds

log = logging.getLogger(__name__)

ROLES = {
    **dict.fromkeys(("start", "begin", "beginning", "onset", "from", "tmin", "xmin", "tbeg"), "start"),
    **dict.fromkeys(("end", "stop", "finish", "to", "until", "tmax", "xmax", "tend"), "end"),
    **dict.fromkeys(("duration", "dur", "length", "tdur"), "duration"),
    "offset": "offset",
}
PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1000),
}
FILLERS = {"t", "time", "at", "in", "clip", "seg", "segment", "utt", "utterance"}
NOT_TIMES = {"up_votes", "down_votes", "age"}  # Common Voice's numbers.

_LIKE_A_TIME = re.compile(r"\.?\d[\d\s.,:-]*([a-z]{1,4}[\d\s.,]*)?([ms][\d\s.,]*){0,2}", re.IGNORECASE)
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,\s'])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")


class Row(NamedTuple):
    place: str
    cells: list[str]


class Column(NamedTuple):
    number: int
    name: str
    per_second: int


class ClipTimes:
    def __init__(self, header: Row, rows: Iterable[Row], speaker: int, file: int, delimiter: str) -> None:
        self.columns = _time_columns(header)
        self.width, self.delimiter = len(header.cells), delimiter
        self.decimal_marks: set[str] = set()  # Those that some cell proves.
        self.has_whole_numbers = False

        known = {speaker, file, *(column.number for column in self.columns.values())}
        others = _OtherColumns(header, known)
        files: list[str] = []
        for row in rows:
            others.note(row)
            files.append(row.cells[file])
            for column in self.columns.values():
                self._note_spelling(row.cells[column.number])
        others.report(self.columns, has_repeats=len(set(files)) < len(files))
        if self.columns.keys() == {"duration"}:
            name = self.columns.pop("duration").name
            log.warning("%s: `%s` is ignored without a `start` column; clips are whole files", header.place, name)
        elif len(self.columns) == 3:
            name = self.columns["duration"].name
            log.warning("%s: `%s` is ignored in rows that have an end", header.place, name)

    def span(self, row: Row) -> tuple[float, float | None]:
        if self.columns and any(row.cells[self.width :]):
            raise DiarkitError(f"{row.place}: more cells than the header has; quote any that holds {self.delimiter!r}")
        start, end = self._seconds(row, "start") or 0, self._seconds(row, "end")
        if end is None and (duration := self._seconds(row, "duration")) is not None:
            end = start + duration
        if end is not None and "start" in self.columns and not row.cells[self.columns["start"].number]:
            raise DiarkitError(f"{row.place}: the clip has an end but no start; write 0 for the file's beginning")
        if end is not None and end <= start:
            raise DiarkitError(f"{row.place}: the clip does not end after its start")
        return start, end

    def _note_spelling(self, cell: str) -> None:
        self.has_whole_numbers |= cell.isdecimal() and cell != "0"
        if not _MAY_BE_THOUSANDS.fullmatch(cell):
            self.decimal_marks.update(re.findall(r"([.,])\d+$", cell))

    def _is_decimal(self, mark: str) -> bool:
        """Whether the mark in 1,234 or 1.234 can be taken for a decimal one."""
        if self.decimal_marks:
            return self.decimal_marks == {mark}
        if self.delimiter == ";":  # Spreadsheets use semicolons where the comma is decimal and the point groups.
            return mark == "," or not self.has_whole_numbers
        return mark == "."

    def _seconds(self, row: Row, role: str) -> float | None:
        column = self.columns.get(role)
        if column is None or not (cell := row.cells[column.number]):
            return None
        if (unclear := _MAY_BE_THOUSANDS.fullmatch(cell)) and not self._is_decimal(unclear[1]):
            whole, fraction = cell.split(unclear[1])
            raise DiarkitError(f"{row.place}: {cell!r} is ambiguous; write {whole}{fraction} or {whole}.{fraction}0")
        if grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped["mark"], "")
        if re.fullmatch(r"\d*,\d+", cell):
            cell = cell.replace(",", ".")
        return parse_seconds(cell, row.place) / column.per_second


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z]|time(?![a-z]))|(?=TIME)", " ", name).lower()
    return re.findall(r"[^\W_]+", spaced)


def _time_columns(header: Row) -> dict[str, Column]:
    """By role. A name is a role's word, perhaps with a unit and fillers: `Begin Time (s)`, `start_ms`, `endTime`."""
    columns: dict[str, Column] = {}
    for number, name in enumerate(header.cells):
        words = [word for word in _words(name) if word not in FILLERS]
        per_second = PER_SECOND[words.pop()] if words and words[-1] in PER_SECOND else 1
        if len(words) == 1 and words[0] in ROLES:
            first = columns.setdefault(ROLES[words[0]], Column(number, name, per_second))
            if first.number != number:
                raise DiarkitError(f"{header.place}: `{first.name}` and `{name}` mean the same; keep one")
    if offset := columns.pop("offset", None):
        # Phoneticians end at an offset, and manifests start at one.
        if "start" not in columns:
            columns["start"] = offset
        elif len(columns) == 1 and "onset" in columns["start"].name.lower():
            columns["end"] = offset
        else:
            raise DiarkitError(f"{header.place}: `{offset.name}` could be a start or an end; rename or remove it")
    if columns.keys() == {"start"}:
        raise DiarkitError(f"{header.place}: a `start` column needs an `end` or a `duration` column")
    return columns


class _OtherColumns:
    """Finds times among the columns that have no role, by the look of their cells or a word in their names."""

    def __init__(self, header: Row, known: set[int]) -> None:
        self.header = header
        names = enumerate(header.cells)
        self.balance = {number: 0 for number, name in names if number not in known and name.lower() not in NOT_TIMES}
        self.named_as_times = {
            number for number in self.balance if {"time", "start", "begin", "end"} & set(_words(header.cells[number]))
        }
        # Neighbours of which the first has so far always been the smaller, as a start is.
        self.rising = {number for number in self.balance if number + 1 in self.balance}

    def note(self, row: Row) -> None:
        for number in self.balance:
            if cell := row.cells[number]:
                self.balance[number] += 1 if number in self.named_as_times or _LIKE_A_TIME.fullmatch(cell) else -1
        self.rising = {number for number in self.rising if _rises(row.cells[number : number + 2])}

    def report(self, columns: dict[str, Column], has_repeats: bool) -> None:
        numeric = [number for number, balance in self.balance.items() if balance > 0]
        names = ", ".join(f"`{self.header.cells[number] or f'column {number + 1}'}`" for number in numeric)
        if numeric and "start" not in columns and ("end" in columns or has_repeats or self.rising & set(numeric)):
            raise DiarkitError(
                f"{self.header.place}: {names} may hold times; "
                "call times in seconds `start` and `end`, and remove other columns of numbers"
            )
        if numeric:
            log.warning("%s: the numbers in %s are ignored; times go in `start` and `end`", self.header.place, names)


def _rises(cells: Sequence[str]) -> bool:
    first, second = ([float(part) for part in re.findall(r"\d+\.?\d*", cell.replace(",", "."))] for cell in cells)
    return first < second or not any(cells)
