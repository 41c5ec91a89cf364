"""Recordings with all that is known of them, from a data directory or from audio with labels beside it."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from diarkit.audio.folders import name_sources
from diarkit.audio.sources import Source, recording_of, to_id
from diarkit.corpora.likely_references import has_our_names, likely_references
from diarkit.errors import DiarkitError
from diarkit.formats.rttm import Regions, read_uem
from diarkit.formats.turn_files import is_rttm, nested_results, read_reference_turns, read_turns, warn_of_unread
from diarkit.formats.turn_folders import namesakes, turn_files_among, visible_files
from diarkit.kaldi.datadir import is_data_directory, read_data_dir
from diarkit.limits import MAX_SPEAKERS
from diarkit.turn import Turn

Value = TypeVar("Value")
# An end of None is the recording's end.
Speech = dict[str, list[tuple[float, float | None]]]

DATA_TABLES = ("wav.scp", "segments", "reco2num_spk", "reco2dur")

log = logging.getLogger(__name__)


@dataclass
class Labels:
    turns: dict[str, list[Turn]] = field(default_factory=dict)
    noscore: Regions = field(default_factory=dict)
    uem: Regions = field(default_factory=dict)


@dataclass
class Corpus:
    sources: dict[str, Source]
    speech: Speech | None = None
    speaker_counts: dict[str, int] = field(default_factory=dict)

    def known(self, recording: str) -> dict[str, Any]:
        """What the pipeline starts from."""
        known: dict[str, Any] = {"audio": self.sources[recording]}
        if self.speech is not None:
            known["oracle_speech"] = self.speech.get(recording, [])
        if recording in self.speaker_counts:
            known["num_speakers"] = self.speaker_counts[recording]
        return known


def read_corpus(path: Path, is_data_dir: bool, output: Path | None = None, quiet: bool = False) -> Corpus:
    if not is_data_dir:
        return Corpus(name_sources([path], output, quiet))
    data = read_data_dir(path)
    _require_match(path / "reco2num_spk", data.speaker_counts, data.sources)
    for recording, count in data.speaker_counts.items():
        if count > MAX_SPEAKERS:
            raise DiarkitError(
                f"{path / 'reco2num_spk'}: '{recording}' has {count} speakers; the limit is {MAX_SPEAKERS}"
            )
    if data.segments is None:
        return Corpus(data.sources, None, data.speaker_counts)
    speech: Speech = {}
    for segment in data.segments.values():
        speech.setdefault(segment.recording, []).append((segment.start, segment.end))
    _require_match(path / "segments", speech, data.sources)
    return Corpus(data.sources, speech, data.speaker_counts)


def read_speech(path: Path, recordings: Collection[str]) -> Speech:
    """Only the times of an RTTM's turns. A recording that it does not name has no speech."""
    turns = read_turns(path, nested=recordings)
    _require_match(path, turns, recordings)
    for recording in sorted(set(recordings) - turns.keys()):
        log.warning("%s: has no turns for '%s', which is taken to be silent", path, recording)
    return {recording: [(turn.start, turn.end) for turn in turns.get(recording, [])] for recording in recordings}


def label_files(path: Path, is_data_dir: bool, kind: str) -> dict[str | None, list[Path]]:
    """A corpus's `rttm` or `uem` files, by the recording that they lie beside; None for a data directory's own.

    Beside audio, files that may hold turns in another format are listed too, after any RTTM.
    """
    if is_data_dir:
        found = [file for name in (f"ref.{kind}", kind) if (file := path / name).is_file()]
        return {None: found[:1]} if found else {}
    sources = {key: audio for key, audio in name_sources([path], quiet=True).items() if isinstance(audio, Path)}
    files = [file for folder in {audio.parent for audio in sources.values()} for file in visible_files(folder)]
    wanted = turn_files_among(files) if kind == "rttm" else (file for file in files if file.suffix.lower() == ".uem")
    beside = namesakes(filter(Path.is_file, wanted))
    return {key: beside[stem] for key, audio in sources.items() if (stem := audio.with_suffix("")) in beside}


def read_labels(path: Path, is_data_dir: bool) -> Labels:
    labels, beside = Labels(), label_files(path, is_data_dir, "rttm")
    rttms = {recording: file for recording, (file, *_) in beside.items() if is_rttm(file)}
    for recording, file in rttms.items():
        turns, noscore = read_reference_turns(file)
        if recording and turns and all(map(has_our_names, turns.values())):
            log.warning("%s: is taken for the reference, but looks like diarkit's own result", file)
        labels.turns |= _own(turns, recording, file)
        labels.noscore |= _own(noscore, recording, file)
    if rttms:
        warn_of_unread((file for files in beside.values() for file in files if not is_rttm(file)), labels.turns)
    else:
        labels.turns = likely_references({recording: files for recording, files in beside.items() if recording})
    for recording, (*_, file) in label_files(path, is_data_dir, "uem").items():
        labels.uem |= _own(read_uem(file), recording, file)
    return labels


def read_labelled(path: Path) -> tuple[Corpus, Labels]:
    is_data_dir = is_data_directory(path)
    corpus, labels = read_corpus(path, is_data_dir), read_labels(path, is_data_dir)
    if labels.turns.keys().isdisjoint(corpus.sources):
        raise DiarkitError(
            f"{path}: has no reference: neither <id>.rttm or the like beside the audio, nor `rttm` beside wav.scp"
        )
    return corpus, labels


def read_turns_for(file: Path, rttm: Path) -> list[Turn]:
    """The turns of the recording that `file` is named for, or of the only one in the RTTM."""
    turns = read_turns(rttm, nested_results(rttm))
    if not turns:
        raise DiarkitError(f"{rttm}: has no turns")
    if recording := recording_in_tree(file.absolute(), turns):
        return turns[recording]
    return _own(turns, stem := to_id(file.stem), rttm)[stem]


def recording_in_tree(file: Path, recordings: Collection[str]) -> str | None:
    """The id that `file` is named for, with as many of its folders as match: `2024/call` comes before `call`."""
    for first in range(len(file.parts)):
        folders = "".join(f"{to_id(folder)}/" for folder in file.parts[first:-1])
        if name := recording_of(file, {key.removeprefix(folders) for key in recordings if key.startswith(folders)}):
            return folders + name
    return None


def _own(table: Mapping[str, Value], recording: str | None, file: Path) -> Mapping[str, Value]:
    """A file beside one recording is about that recording, whatever id it uses."""
    if recording is None or not table:
        return table
    if (name := recording.rpartition("/")[2]) in table:  # A file in a subfolder does not know its folder.
        return {recording: table.get(recording, table[name])}
    if recording not in table and len(table) > 1:
        raise DiarkitError(f"{file}: labels several recordings, but not '{recording}'")
    if recording not in table:
        log.warning("%s: is about '%s', but is taken to be about '%s'", file, *table, recording)
    return {recording: table.get(recording, next(iter(table.values())))}


def _require_match(path: Path, named: Collection[str], recordings: Collection[str]) -> None:
    if named and set(named).isdisjoint(recordings):
        raise DiarkitError(f"{path}: names none of the recordings: it has '{min(named)}', not '{min(recordings)}'")
