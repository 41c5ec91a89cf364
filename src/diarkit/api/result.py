"""What diarizing one recording gives."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.arrays import Array
from diarkit.errors import as_diarkit_errors, require_type
from diarkit.export.writers import format_result, write_result


@dataclass(frozen=True)
class Result(Annotation):
    """Turns are in order of their starts, and speakers are numbered in order of first speech.

    `embeddings` has one unit vector a speaker, unless the system uses none.
    """

    embeddings: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)

    def format(self, format: str = "rttm") -> str:
        """The text of an rttm, json, csv, textgrid, audacity or html file."""
        return format_result(self, format)

    @as_diarkit_errors()
    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """The format follows from the suffix unless it is given."""
        require_type("a path", str | os.PathLike, path=path)
        write_result(self, Path(path), format)
