"""Turns from a file in any of our formats, or from a folder of such files."""

import logging
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.audio.folders import id_within
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.formats.renaming import without_self_overlap
from diarkit.formats.rttm import Regions, read_rttm_files, recordings_in, starts_as_rttm, warn_of_noscore
from diarkit.formats.textgrid import read_textgrid
from diarkit.formats.turn_folders import in_subfolders, namesakes, turn_files_among, visible_files
from diarkit.formats.turn_tables import annotation_of, read_audacity, read_csv, read_json
from diarkit.turn import OUR_NAME, Turn

_READERS = {".textgrid": read_textgrid, ".json": read_json, ".csv": read_csv, ".txt": read_audacity}
_WITHOUT_IDS = (".textgrid", ".txt")

log = logging.getLogger(__name__)


def read_turns(path: Path, nested: Collection[str] = ()) -> dict[str, list[Turn]]:
    """Read each recording's turns, in order of time. `nested` is as for `read_rttm`."""
    return _by_recording(read_annotations(path, nested))


def read_reference_turns(path: Path, nested: Collection[str] = ()) -> tuple[dict[str, list[Turn]], Regions]:
    """Read the turns, and the regions that are not scored, which only RTTM can hold."""
    return read_reference_files(turn_files_in(path, nested), path)


def read_reference_files(files: Sequence[Path], origin: Path) -> tuple[dict[str, list[Turn]], Regions]:
    """The same for chosen files of the folder `origin`."""
    annotations, noscore = _read(files, origin)
    return _by_recording(annotations), noscore


def read_annotations(path: Path, nested: Collection[str] = ()) -> list[Annotation]:
    """The turns with whatever else the format holds. Where it has no length, the last turn gives it."""
    annotations, noscore = _read(turn_files_in(path, nested), path)
    warn_of_noscore(path, noscore)
    return annotations


def turn_files_in(path: Path, nested: Collection[str] = ()) -> list[Path]:
    """The files that `read_turns` reads."""
    if not path.is_dir():
        return [path]
    if not (files := turn_files_among([*visible_files(path), *in_subfolders(path, nested)])):
        raise DiarkitError(f"{path}: no .rttm files in this folder, and no turns in another format")
    return files


def nested_results(path: Path) -> set[str]:
    """The ids of the results in a folder's subfolders: files that name no recording but that of their place."""

    def named_in(file: Path) -> set[str]:
        if (suffix := file.suffix.lower()) == ".rttm":
            return recordings_in(file)
        return set() if suffix in _WITHOUT_IDS else {found.recording for found in _READERS[suffix](file)}

    groups = namesakes(turn_files_among(in_subfolders(path))).values() if path.is_dir() else ()
    return {id_within(path, first) for first, *_ in groups if named_in(first) <= {id_within(path, first)}}


def has_our_names(turns: Sequence[Turn]) -> bool:
    """Whether the speakers are numbered as diarkit numbers them."""
    return all(re.fullmatch(OUR_NAME, name) for name in {turn.speaker for turn in turns})


def _read(files: Sequence[Path], origin: Path) -> tuple[list[Annotation], Regions]:
    """A recording may be in several formats, if they agree."""
    others = dict.fromkeys(file for file in files if not _is_rttm(file))
    rttm = read_rttm_files([file for file in files if file not in others], origin)
    chosen = {key: (rttm.files[key], annotation_of(key, turns)) for key, turns in rttm.turns.items()}
    held: dict[Path, set[str]] = {}  # the recordings in the files of each name
    for recording, file in rttm.files.items():
        held.setdefault(file.with_suffix(""), set()).add(recording)
    for file in others:
        ids = held.setdefault(file.with_suffix(""), set())
        for found in _read_other(file, origin, set(ids)):
            ids.add(found.recording)
            first_file, first = chosen.setdefault(found.recording, (file, found))
            if first is not found:
                _require_agreement(first_file, first, file, found)
    return [annotation for _, annotation in chosen.values()], rttm.noscore


def _read_other(file: Path, origin: Path, ids_in_namesakes: set[str]) -> Iterator[Annotation]:
    """An id that is just the file's name gives way to the one in its namesakes, or else gets its subfolder."""
    stem = to_id(file.stem)
    for found in _READERS[file.suffix.lower()](file):
        if len(ids_in_namesakes) == 1 and found.recording.rpartition("/")[2] == stem:
            yield replace(found, recording=min(ids_in_namesakes))
        elif found.recording == stem and file != origin:
            yield replace(found, recording=id_within(origin, file))
        else:
            yield found


def _require_agreement(first_file: Path, first: Annotation, file: Path, found: Annotation) -> None:
    """Nothing tells which of two versions is the mended one, except that nobody mends names into numbers."""
    if file == first_file:
        raise DiarkitError(f"{file}: recording {found.recording} is in it twice")
    if _as_in_any_format(first.turns) == _as_in_any_format(found.turns):
        return
    if not _is_rttm(first_file) or has_our_names(first.turns) or not has_our_names(found.turns):
        raise DiarkitError(
            f"{file}: its turns of {found.recording} differ from those in {first_file.name}; "
            "move away the one that is not to be read"
        )
    log.warning("%s: looks like diarkit's own result, so %s is read in its place", file, first_file.name)


def _as_in_any_format(turns: Sequence[Turn]) -> list[tuple[float, float, str]]:
    rows = ((round(start, 3), round(end, 3), to_id(name)) for start, end, name, _ in without_self_overlap(turns))
    return sorted(row for row in rows if row[0] < row[1])


def _is_rttm(file: Path) -> bool:
    """RTTM may go by any name, as in Kaldi's `rttm` or `-o turns.txt --format rttm`."""
    suffix = file.suffix.lower()
    return suffix not in _READERS or not file.is_file() or (suffix != ".textgrid" and starts_as_rttm(file))


def _by_recording(annotations: Sequence[Annotation]) -> dict[str, list[Turn]]:
    return {found.recording: found.turns for found in annotations if found.turns}
