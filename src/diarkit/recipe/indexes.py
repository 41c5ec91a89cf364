"""Merging what the jobs wrote: tables are joined, and archives stay where they are and get one index."""

from collections.abc import Sequence
from pathlib import Path

from diarkit.files.text import read_text, write_text


def merge_indexes(jobs: Sequence[Path], output: Path) -> None:
    """A job cannot know its folder's final name, so beside `x.ark` it lists keys and offsets in `x.offsets`."""
    tables: dict[str, list[str]] = {}
    for path in (path for job in jobs for path in job.iterdir() if path.suffix != ".ark"):
        lines = read_text(path).split("\n")[:-1]
        if path.suffix == ".offsets":
            ark = path.with_suffix(".ark")
            lines = [f"{key} {ark}:{offset}" for key, offset in map(str.split, lines)]
            path = path.with_suffix(".scp")
        tables.setdefault(path.name, []).extend(lines)
    for name, lines in tables.items():
        write_text(output / name, "".join(f"{line}\n" for line in sorted(lines)))
