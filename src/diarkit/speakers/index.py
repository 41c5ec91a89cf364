"""The speaker index: who is in an archive, and where they speak."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from diarkit.api.diarizer import Diarizer
from diarkit.api.result import Result
from diarkit.api.turn_inputs import FilePath
from diarkit.errors import DiarkitError, as_diarkit_errors, require_type
from diarkit.speakers import database, recordings
from diarkit.speakers.identification import likenesses, require_model, voices_of
from diarkit.speakers.known_voices import KnownVoices
from diarkit.speakers.names import given_name, is_number
from diarkit.speakers.people import People
from diarkit.speakers.samples import voice_in

STAND_IN_IDS = ("audio", "samples", "stdin")  # Any audio without a name gets these.


class Person(NamedTuple):
    name: str
    talk_time: float
    recordings: list[str]


class FoundTurn(NamedTuple):
    recording: str
    start: float
    end: float
    speaker: str
    audio: Path | None


class SpeakerIndex:
    """People, their voices and their turns, in one SQLite file, which is made if it is missing and `create` is set.

    Each call is one transaction, so threads and processes may share the file.
    """

    @as_diarkit_errors()
    def __init__(self, path: FilePath, create: bool = True) -> None:
        require_type("a path", str | os.PathLike, path=path)
        self.path = Path(path)
        if create:
            database.create_if_missing(self.path)
        database.prepare(self.path)

    @property
    def model(self) -> str | None:
        """The identity of the embedding that describes its voices, once it has any."""
        with self._open() as people:
            return people.model or None

    def add(self, result: Result, version: str | None = None, part: str = "") -> Result:
        """Match the speakers of a result made with `embeddings=True`, add the new ones, and return it with their names.

        It replaces an earlier result for the same file, or for the same id if the audio was no file. `version` is any
        text that changes when the recording does, for `holds`. `part` keeps apart the results of one file, as
        "channel 2" does.
        """
        voices = voices_of(result)
        require_type("text", str | None, version=version)
        if result.audio is None and result.recording in STAND_IN_IDS:
            raise DiarkitError(f"{result.recording}: audio that is no file needs an id of its own to go in an index")
        key = recordings.key_of(result.audio or result.recording, part)
        with self._open(writes=True) as people:
            people.admit(voices.values())
            recording = recordings.store_recording(people, key, version, result)
            return replace(recordings.load_recording(people, recording), recording=result.recording)

    def holds(self, source: Path | str, version: str, part: str = "") -> bool:
        """Whether this `Path`, or this id of audio that was no file, was added in this version."""
        query = "SELECT 1 FROM recordings WHERE key = ? AND version = ?"
        with self._open() as people:
            return people.database.execute(query, (recordings.key_of(source, part), version)).fetchone() is not None

    def result(self, source: Path | str, part: str = "") -> Result:
        """What was added for this `Path` or id, with today's names."""
        query = "SELECT id FROM recordings WHERE key = ?"
        with self._open() as people:
            if not (row := people.database.execute(query, (recordings.key_of(source, part),)).fetchone()):
                raise DiarkitError(f"{self.path}: has no recording {source}")
            return recordings.load_recording(people, row[0])

    def enrol(self, known: KnownVoices) -> None:
        """Add the names that the index lacks. One goes to a nameless person who matches its sample, or to a new one."""
        require_type("KnownVoices", KnownVoices, known=known)
        with self._open(writes=True) as people:
            people.enrol(known.voices)

    def people(self) -> list[Person]:
        """Those who talk most come first."""
        query = """SELECT people.name, talk_time, recordings.id, recordings.name FROM people
            LEFT JOIN appearances ON person = people.id LEFT JOIN recordings ON recordings.id = recording
            ORDER BY people.id, recordings.name"""
        seconds: dict[str, float] = {}
        places: dict[str, dict[int, str]] = {}
        with self._open() as people:
            for name, talk_time, recording, recording_name in people.database.execute(query):
                seconds[name] = seconds.get(name, 0) + (talk_time or 0)
                places.setdefault(name, {}).update({recording: recording_name} if recording else {})
        listed = (Person(name, round(seconds[name], 3), list(places[name].values())) for name in seconds)
        return sorted(listed, key=lambda person: -person.talk_time)

    def rename(self, old: str, new: str) -> None:
        new = given_name(new)
        with self._open(writes=True) as people:
            person = people.require(old)
            if people.called(new) not in (None, person):
                raise DiarkitError(f"{self.path}: already has someone called {new!r}; if they are one person, merge")
            people.set_name(person, new)

    def merge(self, one: str, other: str) -> str:
        """Make two people one, and return the name: the first, unless it is a number and the second is not."""
        with self._open(writes=True) as people:
            kept, gone = sorted(map(people.require, (one, other)), key=lambda each: is_number(people.name_of(each)))
            if kept == gone:
                raise DiarkitError(f"{self.path}: {one!r} and {other!r} are one person already")
            people.database.execute("UPDATE appearances SET person = ? WHERE person = ?", (kept, gone))
            people.remove(gone)
            people.refresh([kept])
            return people.name_of(kept)

    def forget(self, name: str) -> None:
        """Erase a person's name, voice and turns from the file."""
        with self._open(writes=True) as people:
            people.remove(people.require(name))
        database.compact(self.path)

    def find(self, name: str) -> list[FoundTurn]:
        """A person's turns, by recording and time."""
        query = """SELECT name, start, end, audio FROM appearances JOIN recordings ON recordings.id = recording
            JOIN turns ON appearance = appearances.id WHERE person = ? ORDER BY name, key, start"""
        with self._open() as people:
            name = people.name_of(person := people.require(name))
            rows = people.database.execute(query, (person,))
            return [
                FoundTurn(where, start, end, name, recordings.audio_path(audio)) for where, start, end, audio in rows
            ]

    @as_diarkit_errors()
    def like(self, sample: FilePath, diarizer: Diarizer | None = None) -> dict[str, float]:
        """The names and scores of the people who sound like a sample, the best first."""
        require_type("a path", str | os.PathLike, sample=sample)
        require_type("a Diarizer", Diarizer | None, diarizer=diarizer)
        voice = voice_in([Path(sample)], diarizer or Diarizer(self.preset))
        with self._open() as people:
            require_model(self.path, people.model or voice.model, [voice])
            scores = likenesses(voice, people.voices(), people.named())
            return {people.name_of(person): score for person, score in scores.items()}

    @property
    def preset(self) -> str:
        """The one whose kind of embedding the index has."""
        return "accurate" if (self.model or "").startswith("onnx:") else "default"

    @contextmanager
    def _open(self, writes: bool = False) -> Iterator[People]:
        with database.transaction(self.path, writes) as connection:
            yield People(connection, self.path)
