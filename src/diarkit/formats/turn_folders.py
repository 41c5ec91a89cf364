"""Which files of a folder are read."""

from collections.abc import Collection
from pathlib import Path

from diarkit.audio.folders import id_within, walk


def files_in(folder: Path, suffixes: Collection[str], nested: Collection[str] = ()) -> list[Path]:
    """Subfolders may hold old versions, so their files count only if their ids, such as `2024/call`, are `nested`."""
    # macOS leaves a binary `._name` beside each file that it copies to another file system.
    files = sorted(file for file in folder.iterdir() if file.name[:2] != "._")
    if any("/" in recording for recording in nested):
        files += [file for file in walk(folder) if file.parent != folder and id_within(folder, file) in nested]
    return [file for file in files if file.suffix.lower() in suffixes]
