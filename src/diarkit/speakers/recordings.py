"""The recordings of an index and their turns, within one transaction."""

import hashlib
import os
from pathlib import Path

from diarkit.api.result import Result
from diarkit.errors import require_type
from diarkit.speakers.identification import copy_among
from diarkit.speakers.people import People
from diarkit.turn import Turn


def key_of(source: Path | str, part: str) -> bytes:
    """A file goes by its whole path, since two folders may each have a `call.wav`. Other audio goes by its id."""
    require_type("a Path or an id", Path | str, source=source)
    require_type("text", str, part=part)
    key = b"file " + os.fsencode(source.resolve()) if isinstance(source, Path) else b"id " + os.fsencode(source)
    return key + b"\0" + os.fsencode(part) if part else key


def _digest(result: Result) -> str:
    return hashlib.sha256(repr((result.duration, result.turns)).encode()).hexdigest()


def audio_path(stored: bytes | None) -> Path | None:
    return None if stored is None else Path(os.fsdecode(stored))


def store_recording(people: People, key: bytes, version: str | None, result: Result) -> int:
    """A file that was only touched gives the same turns, and what a user merged or forgot in it must stand."""
    query = "SELECT id FROM recordings WHERE key = ? AND digest = ?"
    same = people.database.execute(query, (key, _digest(result))).fetchone()
    recording = (
        same[0] if same and _sounds_the_same(people, same[0], result) else _replace_recording(people, key, result)
    )
    if version is not None:
        people.database.execute("UPDATE recordings SET version = ? WHERE id = ?", (version, recording))
    return recording


def _sounds_the_same(people: People, recording: int, result: Result) -> bool:
    """Two clips of one length, each filled by one person, have the same turns."""
    query = "SELECT vector, seconds FROM appearances WHERE recording = ? AND vector NOT NULL"
    rows = people.database.execute(query, (recording,)).fetchall()
    return all(copy_among(people.voice(*row), result.voices) is not None for row in rows)


def _replace_recording(people: People, key: bytes, result: Result) -> int:
    database = people.database
    found = people.identify(result.voices)  # before the old version goes, so that its people keep their names
    query = "SELECT person FROM appearances JOIN recordings ON recordings.id = recording WHERE key = ?"
    changed = {person for (person,) in database.execute(query, (key,))}
    database.execute("DELETE FROM recordings WHERE key = ?", (key,))

    row = (key, result.recording, result.audio and os.fsencode(result.audio), result.duration, _digest(result))
    recording = database.execute("INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, NULL)", row).lastrowid or 0
    for speaker, talk_time in result.talk_time.items():
        person, score = found.get(speaker) or (people.new(), None)
        changed.add(person)
        appearance = people.add_appearance(person, result.voices.get(speaker), recording, talk_time, score)
        turns = ((appearance, start, end, sureness) for start, end, who, sureness in result.turns if who == speaker)
        database.executemany("INSERT INTO turns VALUES (?, ?, ?, ?)", turns)
    people.refresh(changed)
    return recording


def load_recording(people: People, recording: int) -> Result:
    """With today's names, and without anyone who was forgotten."""
    database = people.database
    query = "SELECT name, audio, duration FROM recordings WHERE id = ?"
    name, audio, duration = database.execute(query, (recording,)).fetchone()
    turns, names, scores, voices = [], {}, {}, {}
    query = "SELECT id, person, score, vector, seconds FROM appearances WHERE recording = ? ORDER BY id"
    for appearance, person, score, vector, seconds in database.execute(query, (recording,)):
        label = str(appearance)
        names[label] = people.name_of(person)
        rows = database.execute("SELECT start, end, confidence FROM turns WHERE appearance = ?", (appearance,))
        turns += [Turn(start, end, label, confidence) for start, end, confidence in rows]
        if score is not None:
            scores[label] = score
        if vector is not None:
            voices[label] = people.voice(vector, seconds)
    turns.sort(key=lambda turn: turn[:2])
    return Result(name, duration, turns, audio=audio_path(audio), voices=voices).renamed(names, scores)
