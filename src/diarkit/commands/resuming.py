"""Which results in a folder are up to date, so that `diarize -o DIR` can be stopped and resumed."""

import json
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from diarkit import __version__
from diarkit.annotation import Annotation
from diarkit.config.settings import Settings
from diarkit.corpora.corpus import Corpus
from diarkit.export.destinations import file_for
from diarkit.export.writers import write_result
from diarkit.models.model import Model
from diarkit.recipe.stamps import content_key, key_of, status_key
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


class Journal:
    """What each file was made from, and what it held. Lines are only added, so a kill can spoil just the last one."""

    def __init__(self, folder: Path, formats: Sequence[str], keys: Mapping[str, str]) -> None:
        self.folder, self.formats, self.keys, self.path = folder, formats, keys, folder / JOURNAL
        self.entries: dict[tuple[str, str], tuple[str, str]] = {}
        for line in self.path.read_bytes().splitlines() if self.path.exists() else ():
            with suppress(ValueError, TypeError):
                recording, form, made_from, content = json.loads(line)
                self.entries[recording, form] = made_from, content

    def unfinished(self, recordings: Sequence[str]) -> list[str]:
        """Those that lack a file, or have a stale one. A file that was edited is not stale for that."""
        for recording, form in ((recording, form) for recording in recordings for form in self.formats):
            path = file_for(self.folder, recording, form)
            if self._is_current(recording, form) and content_key(path) != self.entries[recording, form][1]:
                log.warning("%s: has been edited, and is left as it is; remove it to have it made again", path)
        return [each for each in recordings if not all(self._is_current(each, form) for form in self.formats)]

    def write(self, result: Annotation) -> None:
        for form in (form for form in self.formats if not self._is_current(result.recording, form)):
            path = file_for(self.folder, result.recording, form)
            if (result.recording, form) in self.entries:  # Or, after a kill, the new file would pass for an edit.
                self._note(result.recording, form, "", "")
            write_result(result, path, form)
            if result.recording in self.keys:
                self._note(result.recording, form, self._key(result.recording, form), content_key(path))

    def _key(self, recording: str, form: str) -> str:
        """A page also depends on where it lies, since it links to the audio from there."""
        return key_of([self.keys[recording], str(self.folder.resolve())]) if form == "html" else self.keys[recording]

    def _is_current(self, recording: str, form: str) -> bool:
        made_from, _ = self.entries.get((recording, form), ("", ""))
        is_same = recording in self.keys and made_from == self._key(recording, form)
        return is_same and file_for(self.folder, recording, form).is_file()

    def _note(self, *entry: str) -> None:
        with self.path.open("a", encoding="ascii") as file:
            file.write(f"\n{json.dumps(entry)}")  # The break comes first, to end a line that was cut short.
