"""Telling files of turns from whatever else lies in a folder."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from diarkit.audio.folders import id_within, walk

# Each suffix, with a sign of turns in it: notes, transcripts and lists of recordings go by the same suffixes.
# The signs are loose, so that a damaged file is reported and not passed over. Of equal copies, the first is read.
_SIGNS = {
    ".rttm": None,
    ".json": re.compile(rb'"turns"\s*:\s*\[\s*(\]|\{[^{}]*"start"\s*:)'),
    ".csv": re.compile(rb"(?i)\A(.*\n){0,9}?(?=.*\bstart\b)(?=.*\bend\b)(?=.*\bspeaker\b)"),  # perhaps under a title
    ".textgrid": None,
    ".txt": re.compile(rb"\A\W*\d+([.,]\d+)?\t\d+([.,]\d+)?\t"),
}
_OPENING = 2**20  # bytes; in JSON, the speakers' embeddings come before the turns


def visible_files(folder: Path) -> list[Path]:
    """macOS leaves a binary `._name` beside each file that it copies to another file system."""
    return sorted(file for file in folder.iterdir() if file.name[:2] != "._")


def in_subfolders(folder: Path, recordings: Collection[str] | None = None) -> list[Path]:
    """All files in subfolders, or those that are named for `recordings`, such as `2024/call`."""
    if recordings is not None and not any("/" in recording for recording in recordings):
        return []
    files = (file for file in walk(folder) if file.parent != folder)
    return [file for file in files if recordings is None or id_within(folder, file) in recordings]


def turn_files_among(files: Iterable[Path]) -> list[Path]:
    """In the order of their formats, RTTM first."""
    candidates = (file for file in files if file.suffix.lower() in _SIGNS)
    return sorted(filter(_holds_turns, candidates), key=lambda file: (list(_SIGNS).index(file.suffix.lower()), file))


def namesakes(files: Iterable[Path]) -> dict[Path, list[Path]]:
    """The files of each name, by their path without the suffix."""
    groups: dict[Path, list[Path]] = {}
    for file in files:
        groups.setdefault(file.with_suffix(""), []).append(file)
    return groups


def _holds_turns(file: Path) -> bool:
    if (sign := _SIGNS[file.suffix.lower()]) is None or not file.is_file():
        return sign is None
    with file.open("rb") as stream:
        return bool(sign.search(stream.read(_OPENING).replace(b"\0", b"")))  # Without its zeros, UTF-16 reads as ASCII.
