"""Turns from a file in any of our formats, or from a folder of such files."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.audio.folders import id_within
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.files.foreign import OPENING, refuse_foreign
from diarkit.formats.renaming import without_self_overlap
from diarkit.formats.rttm import Regions, read_rttm_files, recordings_in, starts_as_rttm, warn_of_noscore
from diarkit.formats.textgrid import read_textgrid
from diarkit.formats.turn_folders import in_subfolders, namesakes, turn_files_among, visible_files
from diarkit.formats.turn_tables import annotation_of, read_audacity, read_csv, read_json
from diarkit.turn import Turn

_READERS = {".textgrid": read_textgrid, ".json": read_json, ".csv": read_csv, ".txt": read_audacity}
_EXPECTED = "turns as RTTM, or in a .json, .csv, .TextGrid or Audacity's .txt file"
_WITHOUT_IDS = (".textgrid", ".txt")

log = logging.getLogger(__name__)


def read_turns(path: Path, nested: Collection[str] = ()) -> dict[str, list[Turn]]:
    """Read each recording's turns, in order of time. `nested` is as for `read_rttm`."""
    return _by_recording(read_annotations(path, nested))


def read_reference_turns(path: Path, nested: Collection[str] = ()) -> tuple[dict[str, list[Turn]], Regions]:
    """Read the turns, and the regions that are not scored, which only RTTM can hold."""
    annotations, noscore = _read(turn_files_in(path, nested), path)
    return _by_recording(annotations), noscore


def read_annotations(path: Path, nested: Collection[str] = ()) -> list[Annotation]:
    """The turns with whatever else the format holds. Where it has no length, the last turn gives it."""
    annotations, noscore = _read(turn_files_in(path, nested), path)
    warn_of_noscore(path, noscore)
    return annotations


def turn_files_in(path: Path, nested: Collection[str] = ()) -> list[Path]:
    """The files that `read_turns` reads."""
    if not path.is_dir():
        _refuse_other_formats(path)
        return [path]
    if not (files := turn_files_among([*visible_files(path), *in_subfolders(path, nested)])):
        raise DiarkitError(f"{path}: no .rttm files in this folder, nor other turns; expected {_EXPECTED}")
    return files


def nested_results(path: Path) -> set[str]:
    """The ids of the results in a folder's subfolders: files that name no recording but that of their place."""

    def is_result(files: Sequence[Path]) -> bool:
        first = files[0]
        try:
            if is_rttm(first):
                return recordings_in(first) <= {id_within(path, first)}
            named = {found.recording for found in read_others(files, first.parent)}
            return first.suffix.lower() in _WITHOUT_IDS or named <= {id_within(path, first)}
        except DiarkitError as error:  # Nobody asked for this subfolder, so it must not stop the work.
            log.warning("%s (it is left out)", error)
            return False

    groups = namesakes(turn_files_among(in_subfolders(path))).values() if path.is_dir() else ()
    return {id_within(path, files[0]) for files in groups if is_result(files)}


def is_rttm(file: Path) -> bool:
    """RTTM may go by any name, as in Kaldi's `rttm` or `-o turns.txt --format rttm`."""
    suffix = file.suffix.lower()
    return suffix not in _READERS or not file.is_file() or (suffix != ".textgrid" and starts_as_rttm(file))


def warn_of_unread(files: Iterable[Path], rttm_turns: Mapping[str, Sequence[Turn]]) -> None:
    """Where there is RTTM, only that is read. A file with other turns may be one that someone has mended."""

    def is_a_copy(file: Path) -> bool:
        with suppress(DiarkitError):
            return _contents(found.turns for found in _read_other(file, file.parent)) <= known
        return False

    if files := list(files):
        known = _contents(rttm_turns.values())
        if unread := [file for file in files if not is_a_copy(file)]:
            warn_of_files(unread, "differs from the RTTM files, and only those are read")


def warn_of_files(files: Sequence[Path], reason: str) -> None:
    more = f" (and {len(files) - 1} more)" * (len(files) > 1)
    log.warning("%s%s: %s. To use it, make it RTTM with `diarkit convert`", files[0], more, reason)


def _refuse_other_formats(path: Path) -> None:
    if not path.is_file():  # A pipe can be read only once.
        return
    with path.open("rb") as file:
        refuse_foreign(path, file.read(OPENING), _EXPECTED)
    if path.suffix.lower() not in ("", ".rttm", *_READERS) and not starts_as_rttm(path):
        raise DiarkitError(f"{path}: {path.suffix} is not a format that diarkit reads; expected {_EXPECTED}")


def _read(files: Sequence[Path], origin: Path) -> tuple[list[Annotation], Regions]:
    """Each folder is read for its RTTM files, or else for the other formats."""
    rttms, root = dict.fromkeys(filter(is_rttm, files)), origin if origin.is_dir() else origin.parent
    turns, noscore = read_rttm_files(rttms, origin)
    taken = {file.parent for file in rttms}
    is_read = {
        file: file.parent not in taken and id_within(root, file) not in turns for file in files if file not in rttms
    }
    warn_of_unread(filterfalse(is_read.get, is_read), turns)
    others = read_others(list(filter(is_read.get, is_read)), root)
    return [*(annotation_of(recording, own) for recording, own in turns.items()), *others], noscore


def read_others(files: Sequence[Path], origin: Path) -> list[Annotation]:
    """Files of one name must agree, since nothing tells which of them is the mended one."""
    annotations, places = [], dict[str, Path]()
    for file, *copies in namesakes(files).values():
        annotations += (own := _read_other(file, origin))
        for copy in copies:
            if _contents(found.turns for found in _read_other(copy, origin)) != _contents(found.turns for found in own):
                raise DiarkitError(f"{copy}: its turns differ from those in {file.name}; move one of them away")
        for found in own:
            if other := places.get(found.recording):
                place = "in it twice" if other == file else f"also in {other}"
                raise DiarkitError(f"{file}: recording {found.recording} is {place}")
            places[found.recording] = file
    return annotations


def _read_other(file: Path, origin: Path) -> list[Annotation]:
    """An id that is just the file's name gets the file's subfolder."""
    stem, full = to_id(file.stem), id_within(origin, file)
    found = _READERS[file.suffix.lower()](file)
    return [replace(own, recording=full) if own.recording == stem else own for own in found]


def _contents(recordings: Iterable[Sequence[Turn]]) -> set[frozenset[tuple[float, float, str]]]:
    """What every format keeps of each recording's turns. Some keep no id."""

    def rows(turns: Sequence[Turn]) -> frozenset[tuple[float, float, str]]:
        joined = without_self_overlap(turns)
        rounded = ((round(start, 3), round(end, 3), to_id(name)) for start, end, name, _ in joined)
        return frozenset(row for row in rounded if row[0] < row[1])

    return set(filter(None, map(rows, recordings)))


def _by_recording(annotations: Sequence[Annotation]) -> dict[str, list[Turn]]:
    return {found.recording: found.turns for found in annotations if found.turns}
