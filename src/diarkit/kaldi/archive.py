"""Kaldi ark and scp files, through kaldiio, which would unpickle and run pipes if we let it."""

import re
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from kaldiio import matio

from diarkit.arrays import Array
from diarkit.errors import DiarkitError
from diarkit.kaldi.datadir import read_table

BINARY_FLOATS = re.compile(rb"\0B([FD][MV] |CM[23 ])")
LOCATION = re.compile(r"(?P<file>.+?)(:(?P<offset>\d{1,18}))?(\[(?P<ranges>(\d+:\d+|:)(,(\d+:\d+|:))?)\])?")


class Location(NamedTuple):
    file: Path
    offset: int
    ranges: tuple[slice, ...] = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.offset}"

    def load(self) -> Array:
        with self.file.open("rb") as file:
            file.seek(self.offset)
            matrix = _read_object(file, str(self))
        if len(self.ranges) > matrix.ndim:
            raise DiarkitError(f"{self}: a vector has no columns to select")
        return matrix[self.ranges]


def parse_location(text: str, place: str) -> Location:
    parts = LOCATION.fullmatch(text)
    if not parts or text.startswith("|") or text.endswith("|"):
        raise DiarkitError(f"{place}: expected FILE:OFFSET; commands are run only from wav.scp")
    bounds = [pair.split(":") for pair in parts["ranges"].split(",")] if parts["ranges"] else []
    ranges = tuple(slice(int(first), int(last) + 1) if first else slice(None) for first, last in bounds)
    return Location(Path(parts["file"]), int(parts["offset"] or 0), ranges)


def read_index(scp: Path) -> dict[str, Location]:
    return read_table(scp, parse_location)


def read_archive(ark: Path) -> dict[str, Array]:
    entries = {}
    with ark.open("rb") as file:
        if file.peek(2).lstrip().startswith((b"\0B", b"[")):
            raise DiarkitError(f"{ark}: holds one bare matrix, not an archive of keys and matrices")
        while key := b"".join(iter(lambda: file.read(1).replace(b" ", b""), b"")).strip():
            name = key.decode(errors="replace")
            entries[name] = _read_object(file, f"{ark}: entry {name[:80]!r}")
    return entries


def append(ark: BinaryIO, key: str, matrix: Array) -> int:
    """Write a float32 entry, and return its offset for the scp."""
    ark.write(f"{key} ".encode())
    offset = ark.tell()
    # Kaldi's only empty matrix is 0 x 0.
    matio.write_array(ark, np.asarray(matrix if matrix.size else matrix.reshape((0,) * matrix.ndim), np.float32))
    return offset


def _read_object(file: BinaryIO, place: str) -> Array:
    start, head = file.tell(), file.read(16)
    file.seek(start)
    try:
        if BINARY_FLOATS.match(head):
            matrix = matio.read_matrix_or_vector(file)
            if matrix.ndim == 1 and len(matrix) != struct.unpack_from("<i", head, 6)[0]:
                raise ValueError("kaldiio returns a cut vector without complaint")
        elif head.lstrip().startswith(b"["):
            matrix = _read_text_object(file)
        else:
            raise DiarkitError(f"{place}: not a Kaldi matrix or vector of floats")
    except (ValueError, AssertionError, struct.error, MemoryError, OverflowError):
        raise DiarkitError(f"{place}: damaged or cut short") from None
    if not np.isfinite(matrix).all():
        raise DiarkitError(f"{place}: holds values that are NaN or infinite")
    return matrix.astype(np.float32, copy=False)


def _read_text_object(file: BinaryIO) -> Array:
    """kaldiio guesses the type from the first number, and so fails on `[ 0 0.5 ]`."""
    lines = [file.readline()]
    while b"]" not in lines[-1]:
        lines.append(file.readline())
        if not lines[-1]:
            raise ValueError("no closing bracket")
    rows = [fields for line in lines if (fields := line.strip(b"[] \t\r\n").split())]
    return np.array(rows, float) if len(lines) > 1 else np.array(rows, float).ravel()
