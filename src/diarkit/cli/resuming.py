"""Which results in a folder are up to date, so that `diarize -o DIR` can be stopped and resumed."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from diarkit import __version__
from diarkit.annotation import Annotation
from diarkit.audio.fingerprint import fingerprint
from diarkit.config.settings import Settings
from diarkit.corpora.corpus import Corpus
from diarkit.export.writers import write_result
from diarkit.files.json_text import decode_json
from diarkit.files.keys import content_key, key_of, status_key
from diarkit.files.names import file_name
from diarkit.formats.catalogue import SUFFIXES
from diarkit.models.model import Model
from diarkit.stages.pipeline import models_of, plan

JOURNAL = ".diarkit-results"

log = logging.getLogger(__name__)


def recording_keys(corpus: Corpus, settings: Settings, model: Path | None, options: object) -> dict[str, str]:
    """A key for all that each result is made from. `options` is whatever else changes results, as plain data.

    A stream has no key, since only reading it would tell what it holds.
    """
    tasks, models = plan(settings), Model(model, settings)
    files = dict.fromkeys(file for part in models_of(tasks) for file in part.files(models))
    weights = [content_key(file) for file in files if file.is_file()]
    system = key_of([__version__, [dict(task.settings) for task in tasks], weights, options])
    return {
        recording: key_of([system, corpus.known(recording) | {"audio": [str(audio.absolute()), status_key(audio)]}])
        for recording, audio in corpus.sources.items()
        if isinstance(audio, Path) and os.path.isfile(audio)  # noqa: PTH113  (Path's raises for a closed folder.)
    }


class Entry(NamedTuple):
    """The keys of a result's file."""

    made_from: str = ""
    content: str = ""
    audio_status: str = ""
    sound: str | None = None  # the audio's fingerprint


class Journal:
    """What each file was made from, and what it held. Lines are only added, so a kill can spoil just the last one."""

    def __init__(self, folder: Path, formats: Sequence[str], corpus: Corpus, keys: Mapping[str, str]) -> None:
        self.folder, self.formats, self.keys, self.path = folder, formats, keys, folder / JOURNAL
        self.audio = {name: (file, status_key(file)) for name in keys if isinstance(file := corpus.sources[name], Path)}
        self.entries: dict[tuple[str, str], Entry] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, TypeError, RecursionError):
                recording, form, *entry = decode_json(line.decode(), self.path)
                self.entries[recording, form] = Entry(*entry)
        self._corrected: set[Path] = set()

    def outdated(self, recording: str) -> list[str]:
        """The formats in which a recording's result is missing or stale."""
        return [form for form in self.formats if not self._stands(recording, form)]

    def write(self, result: Annotation) -> None:
        recording, forms = result.recording, self.outdated(result.recording)
        sound = self._sound(recording) if forms else None
        for form in forms:
            path = self._file(recording, form)
            if (recording, form) in self.entries:  # Or, after a kill, the new file would pass for an edit.
                self._note(recording, form, Entry())
            write_result(result, path, form)
            if recording in self.keys:
                entry = Entry(self._key(recording, form), content_key(path), self.audio[recording][1], sound)
                self._note(recording, form, entry)

    def _file(self, recording: str, form: str) -> Path:
        return self.folder / file_name(recording, SUFFIXES[form], mirror=True)

    def _stands(self, recording: str, form: str) -> bool:
        """A corrected result outlasts any change of settings, and of its audio's file unless the sound is another."""
        path, entry = self._file(recording, form), self.entries.get((recording, form), Entry())
        if not (entry.content and recording in self.keys and path.is_file()):
            return False
        if content_key(path) == entry.content:
            return entry.made_from == self._key(recording, form)
        if not path.stat().st_size:  # A crash or a full disk did that.
            return False
        is_touched = entry.sound and entry.audio_status != self.audio[recording][1]
        if is_touched and self._sound(recording) not in (None, entry.sound):
            return False
        if path not in self._corrected:
            log.warning("%s: has been edited, and is left as it is; remove it to have it made again", path)
            self._corrected.add(path)
        return True

    def _sound(self, recording: str) -> str | None:
        """Unknown if the file has changed during this run."""
        file, status = self.audio.get(recording, (None, None))
        sound = fingerprint(file) if file else None
        return sound if file and status_key(file) == status else None

    def _key(self, recording: str, form: str) -> str:
        """A page also depends on where it lies, since it links to the audio from there."""
        return key_of([self.keys[recording], str(self.folder.resolve())]) if form == "html" else self.keys[recording]

    def _note(self, recording: str, form: str, entry: Entry) -> None:
        with self.path.open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps([recording, form, *entry])}")  # The break comes first, to end a cut line.
