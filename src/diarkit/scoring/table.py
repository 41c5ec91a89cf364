"""A table of figures, apart from the format that it is written in."""

from collections.abc import Sequence
from typing import NamedTuple

from diarkit.scoring.bootstrap import Interval


class Column(NamedTuple):
    heading: str
    decimals: int | None = None  # None for a column of text


class Rounded(NamedTuple):
    """A cell whose decimals are not its column's."""

    figure: float | Interval
    decimals: int


class Table(NamedTuple):
    """A figure with nothing to measure is NaN. The note says how the figures were made."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[str | float | Interval | Rounded]]
    note: str = ""
