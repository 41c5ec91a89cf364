"""The index's SQLite file: its tables, its format version, and transactions that are all or nothing."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from diarkit.errors import DiarkitError, as_diarkit_errors

APPLICATION_ID = int.from_bytes(b"dkit", "big")
FORMAT = 1
PATIENCE = 600  # seconds to wait for another writer

# Vectors are little-endian float32. Paths are the file system's bytes, which need not be text.
SCHEMA = (
    "CREATE TABLE embedding (identity TEXT NOT NULL, size INTEGER NOT NULL)",
    # AUTOINCREMENT never gives a number twice. `field` is the name as RTTM spells it.
    """CREATE TABLE people (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, field TEXT UNIQUE,
        vector BLOB, seconds REAL)""",
    """CREATE TABLE recordings (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, name TEXT NOT NULL, audio BLOB,
        duration REAL NOT NULL, digest TEXT NOT NULL, version TEXT)""",
    # A person in one recording or, with none, in a sample.
    """CREATE TABLE appearances (id INTEGER PRIMARY KEY, person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        recording INTEGER REFERENCES recordings ON DELETE CASCADE, talk_time REAL NOT NULL, score REAL,
        vector BLOB, seconds REAL)""",
    """CREATE TABLE turns (appearance INTEGER NOT NULL REFERENCES appearances ON DELETE CASCADE,
        start REAL NOT NULL, end REAL NOT NULL, confidence REAL)""",
    "CREATE INDEX appearances_by_person ON appearances (person)",
    "CREATE INDEX appearances_by_recording ON appearances (recording)",
    "CREATE INDEX turns_by_appearance ON turns (appearance)",
)


def create_if_missing(path: Path) -> None:
    """For its owner only. SQLite gives the journal the same mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def prepare(path: Path) -> None:
    """Refuse what is no index of this format, and give an empty file the tables."""
    with transaction(path) as database:
        if not _is_blank(database):
            _check_format(database, path)
            return
    with transaction(path, writes=True) as database:
        if _is_blank(database):  # Another writer may have been first.
            path.chmod(0o600)
            for statement in (*SCHEMA, f"PRAGMA application_id = {APPLICATION_ID}", f"PRAGMA user_version = {FORMAT}"):
                database.execute(statement)


@contextmanager
def transaction(path: Path, writes: bool = False) -> Iterator[sqlite3.Connection]:
    """A writer takes the lock before it reads, so that two cannot both add one new person."""
    with _connection(path) as database:
        database.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
        yield database
        database.execute("COMMIT")


def compact(path: Path) -> None:
    """Rewrite the file from its rows, so that no page keeps a stale copy of a deleted one."""
    with _connection(path) as database:
        database.execute("VACUUM")


@contextmanager
def _connection(path: Path) -> Iterator[sqlite3.Connection]:
    with as_diarkit_errors():
        path.stat()  # to refuse a missing one by name
        if not path.is_file():
            raise DiarkitError(f"{path}: is not a plain file, so it is no speaker index")
        address = f"{path.resolve().as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(address, timeout=PATIENCE, isolation_level=None, uri=True)) as database:
                for pragma in ("trusted_schema = OFF", "foreign_keys = ON", "secure_delete = ON"):
                    database.execute(f"PRAGMA {pragma}")
                yield database
        except sqlite3.Error as error:
            raise DiarkitError(f"{path}: cannot be used as a speaker index: {error}") from None


def _is_blank(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    # A trigger or a view is a program, and ours have none.
    has_code = database.execute("SELECT 1 FROM sqlite_master WHERE type IN ('trigger', 'view')").fetchone()
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise DiarkitError(f"{path}: is another program's database, not a speaker index")
    if (version := database.execute("PRAGMA user_version").fetchone()[0]) != FORMAT:
        raise DiarkitError(f"{path}: is an index of format {version}, and this diarkit reads {FORMAT}; upgrade diarkit")
    if has_code:
        raise DiarkitError(f"{path}: has had a trigger or a view added, which diarkit will not run")
