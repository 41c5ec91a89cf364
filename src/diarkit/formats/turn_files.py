"""Turns from a file in any of our formats, or from a folder of such files."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.audio.folders import id_within
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError
from diarkit.formats.rttm import Regions, files_in, read_reference, read_rttm, starts_as_rttm
from diarkit.formats.textgrid import read_textgrid
from diarkit.formats.turn_tables import annotation_of, read_audacity, read_csv, read_json
from diarkit.turn import Turn

# A folder is read in one format: RTTM, or else the first of these that it holds.
_READERS = {".textgrid": read_textgrid, ".json": read_json, ".csv": read_csv, ".txt": read_audacity}


def read_turns(path: Path, nested: Collection[str] = ()) -> dict[str, list[Turn]]:
    """Read each recording's turns, in order of time. `nested` is as for `read_rttm`."""
    return {found.recording: found.turns for found in read_annotations(path, nested) if found.turns}


def read_reference_turns(path: Path, nested: Collection[str] = ()) -> tuple[dict[str, list[Turn]], Regions]:
    """Read the turns, and the regions that are not scored, which only RTTM can hold."""
    return read_reference(path, nested) if _suffix_of(path, nested) == ".rttm" else (read_turns(path, nested), {})


def read_annotations(path: Path, nested: Collection[str] = ()) -> list[Annotation]:
    """The turns with the length and the audio, where the format has them. Else the last turn gives the length."""
    if _suffix_of(path, nested) == ".rttm":
        return [annotation_of(recording, turns) for recording, turns in read_rttm(path, nested).items()]
    annotations: list[Annotation] = []
    origins: dict[str, Path] = {}
    for file in turn_files_in(path, nested):
        for found in _read_within(path, file):
            if found.recording in origins:
                raise DiarkitError(f"{file}: recording {found.recording} is also in {origins[found.recording]}")
            origins[found.recording] = file
            annotations.append(found)
    return annotations


def turn_files_in(path: Path, nested: Collection[str] = ()) -> list[Path]:
    """The files that `read_turns` reads."""
    return files_in(path, _suffix_of(path, nested), nested)


def _read_within(path: Path, file: Path) -> Iterator[Annotation]:
    for found in _READERS[file.suffix.lower()](file):
        lacks_its_folder = path not in (file, file.parent) and found.recording == to_id(file.stem)
        yield replace(found, recording=id_within(path, file)) if lacks_its_folder else found


def _suffix_of(path: Path, nested: Collection[str]) -> str:
    """RTTM may go by any name, as in Kaldi's `rttm` or `-o turns.txt --format rttm`."""
    if not path.is_dir():
        suffix = path.suffix.lower()
        is_other = suffix in _READERS and path.is_file() and (suffix == ".textgrid" or not starts_as_rttm(path))
        return suffix if is_other else ".rttm"
    for suffix in (".rttm", *_READERS):
        try:
            files_in(path, suffix, nested)
        except DiarkitError:
            continue
        return suffix
    raise DiarkitError(f"{path}: no .rttm files in this folder, and no turns in another format")
