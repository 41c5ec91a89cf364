"""What diarizing one recording gives."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from diarkit.arrays import Array
from diarkit.errors import as_diarkit_errors, require_type
from diarkit.turn import Turn


@dataclass(frozen=True)
class Result:
    """Turns are in order of their starts, and speakers are numbered in order of first speech.

    `embeddings` has one unit vector a speaker, unless the system uses none.
    """

    recording: str
    duration: float
    turns: list[Turn]
    embeddings: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)
    audio: Path | None = field(default=None, compare=False, repr=False)

    @property
    def talk_time(self) -> dict[str, float]:
        """Each speaker's seconds."""
        seconds: dict[str, float] = {}
        for turn in self.turns:
            seconds[turn.speaker] = round(seconds.get(turn.speaker, 0) + turn.end - turn.start, 3)
        return seconds

    @property
    def speakers(self) -> list[str]:
        return list(self.talk_time)

    def format(self, format: str = "rttm") -> str:
        """The text of an rttm, json, csv, textgrid, audacity or html file."""
        from diarkit.formats.results import format_result

        return format_result(self, format)

    @as_diarkit_errors()
    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """The format follows from the suffix unless it is given."""
        from diarkit.formats.results import write_result

        require_type("a path", str | os.PathLike, path=path)
        write_result(self, Path(path), format)
