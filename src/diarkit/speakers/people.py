"""The people of an index and their voices, within one transaction."""

import logging
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from diarkit.annotation import Voice
from diarkit.audio.sources import to_id
from diarkit.errors import DiarkitError, require_type
from diarkit.speakers.identification import copy_among, identify, pooled, require_model
from diarkit.speakers.names import PERSON_PREFIX, is_number

VECTOR = np.dtype("<f4")

log = logging.getLogger(__name__)


class People:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self.database, self.path = database, path
        row: tuple[str, int] | None = database.execute("SELECT identity, size FROM embedding").fetchone()
        self.model, self.size = row or ("", 0)

    def admit(self, voices: Collection[Voice]) -> None:
        """The first voice fixes the index's model."""
        if not self.model and (first := next(iter(voices), None)):
            self.model, self.size = first.model, len(first.embedding)
            self.database.execute("INSERT INTO embedding VALUES (?, ?)", (self.model, self.size))
        require_model(self.path, self.model, voices)

    def named(self) -> set[int]:
        """Those who have more than a number."""
        rows = self.database.execute("SELECT id FROM people WHERE name != ? || id", (PERSON_PREFIX,))
        return {person for (person,) in rows}

    def voices(self) -> dict[int, Voice]:
        rows = self.database.execute("SELECT id, vector, seconds FROM people WHERE vector NOT NULL ORDER BY id")
        return {person: self.voice(vector, seconds) for person, vector, seconds in rows}

    def voice(self, vector: bytes, seconds: float) -> Voice:
        if not (
            isinstance(vector, bytes) and len(vector) == self.size * VECTOR.itemsize and isinstance(seconds, float)
        ):
            raise DiarkitError(f"{self.path}: a voice in it is damaged")
        return Voice(np.frombuffer(vector, VECTOR), seconds, 1, self.model)

    def identify(self, speakers: dict[str, Voice]) -> dict[str, tuple[int, float]]:
        self.admit(speakers.values())
        return identify(speakers, self.voices(), self.named())

    def enrol(self, samples: dict[str, Voice]) -> None:
        self.admit(samples.values())
        new = dict(self._not_enrolled(samples))
        named = self.named()
        nameless = {person: voice for person, voice in self.voices().items() if person not in named}
        # Any of the nameless may resemble a sample by chance, so they are the crowd, and all get a name's threshold.
        found = identify(new, nameless, named=nameless)
        for name, voice in new.items():
            person = found[name][0] if name in found else self.new()
            self.set_name(person, name)
            self.add_appearance(person, voice)
            self.refresh([person])

    def _not_enrolled(self, samples: dict[str, Voice]) -> Iterator[tuple[str, Voice]]:
        """A sample's person may have been renamed or merged. With its voice in twice, neither name would be given."""
        query = "SELECT id, person, vector, seconds FROM appearances WHERE recording IS NULL"
        held = {(row, person): self.voice(*voice) for row, person, *voice in self.database.execute(query)}
        for name, voice in samples.items():
            if self.called(name) is not None:
                continue
            if copy := copy_among(voice, held):
                log.info("%s: has the sample of %s already, under the name %s", self.path, name, self.name_of(copy[1]))
            else:
                yield name, voice

    def called(self, name: str) -> int | None:
        """By either spelling: `Ann Lee`, or RTTM's `Ann_Lee`."""
        require_type("text", str, name=name)
        row = self.database.execute("SELECT id FROM people WHERE field = ?", (to_id(name),)).fetchone()
        return row[0] if row else None

    def require(self, name: str) -> int:
        if (person := self.called(name)) is None:
            raise DiarkitError(f"{self.path}: has nobody called {name!r}")
        return person

    def name_of(self, person: int) -> str:
        return self.database.execute("SELECT name FROM people WHERE id = ?", (person,)).fetchone()[0]

    def new(self) -> int:
        person = self.database.execute("INSERT INTO people DEFAULT VALUES").lastrowid or 0
        self.set_name(person, f"{PERSON_PREFIX}{person}")
        return person

    def set_name(self, person: int, name: str) -> None:
        self.database.execute("UPDATE people SET name = ?, field = ? WHERE id = ?", (name, to_id(name), person))

    def remove(self, person: int) -> None:
        self.database.execute("DELETE FROM people WHERE id = ?", (person,))

    def add_appearance(
        self,
        person: int,
        voice: Voice | None,
        recording: int | None = None,
        talk_time: float = 0,
        score: float | None = None,
    ) -> int | None:
        row = (person, recording, talk_time, score, *(_columns(voice) if voice else (None, None)))
        return self.database.execute("INSERT INTO appearances VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid

    def refresh(self, people: Iterable[int]) -> None:
        """Pool their appearances anew. Someone with none left goes, unless a user has named them."""
        for person in people:
            query = "SELECT vector, seconds FROM appearances WHERE person = ? ORDER BY id"
            rows = self.database.execute(query, (person,)).fetchall()
            if voices := [self.voice(*row) for row in rows if row[0] is not None]:
                update = "UPDATE people SET vector = ?, seconds = ? WHERE id = ?"
                self.database.execute(update, (*_columns(pooled(voices)), person))
            elif not rows and is_number(self.name_of(person)):
                self.remove(person)


def _columns(voice: Voice) -> tuple[bytes, float]:
    return voice.embedding.astype(VECTOR).tobytes(), voice.seconds
