"""Who spoke when in one recording, whoever found it."""

from dataclasses import dataclass, field
from pathlib import Path

from diarkit.turn import Turn


@dataclass(frozen=True)
class Annotation:
    recording: str
    duration: float
    turns: list[Turn]
    audio: Path | None = field(default=None, compare=False, repr=False, kw_only=True)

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
