"""A fixed copy of the user's list of recordings, and keys that change with their audio."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from diarkit.audio.sources import ArchiveEntry, Source
from diarkit.errors import AudioError
from diarkit.files.text import parse_seconds
from diarkit.kaldi.datadir import DataDir, file_of, format_table, read_data_dir, read_table
from diarkit.recipe.stamps import content_key, key_of, status_key

SHELL_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|((?:\\.|[^\s|<>;'"])+)""")


def read_anchored(folder: Path) -> DataDir:
    """Read a data directory, making its paths absolute."""
    data = read_data_dir(folder)
    data.sources = anchored(data.sources)
    return data


def anchored(sources: Mapping[str, Source]) -> dict[str, Source]:
    def anchor(source: Source) -> Source:
        if isinstance(source, ArchiveEntry):
            return ArchiveEntry(source.file.absolute(), source.offset)
        return source.absolute() if isinstance(source, Path) else source

    return {key: anchor(source) for key, source in sources.items()}


def audio_keys(sources: Mapping[str, Source]) -> dict[str, str]:
    """A key for each recording that changes with its audio. For a pipe, that is every file that it names."""

    def files(source: Source) -> list[Path]:
        return [file] if (file := file_of(source)) else files_named_in(str(source))

    return {key: key_of([str(source), *map(status_key, files(source))]) for key, source in sources.items()}


def files_named_in(command: str) -> list[Path]:
    words = (single or double or bare.replace("\\", "") for single, double, bare in SHELL_WORD.findall(command))
    expanded = (name for word in words for name in {word, os.path.expanduser(os.path.expandvars(word))})  # noqa: PTH111
    return sorted(Path(name) for name in expanded if os.path.isfile(name))  # noqa: PTH113


def file_keys(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path): content_key(path) for path in paths if path.is_file()}


def format_durations(sources: Mapping[str, Source], known: Path | None) -> str:
    """`reco2dur`, to balance jobs by: from the user's table, else from headers. Pipes are not run for it."""
    from diarkit.audio.reader import open_audio

    listed = read_table(known, parse_seconds) if known and known.exists() else {}
    durations = {recording: listed[recording] for recording in sources if recording in listed}
    for recording, source in sources.items():
        if recording not in durations and (file := file_of(source)) and file.is_file():
            with suppress(AudioError), open_audio(source) as audio:  # Stage 1 reports what is unreadable.
                durations[recording] = audio.stated_seconds or 0
    return format_table({recording: f"{seconds:.3f}" for recording, seconds in durations.items() if seconds >= 0.001})
