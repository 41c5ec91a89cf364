"""Putting speakers on a transcript, for the API and the command."""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from diarkit.algorithms.attribution import attribute
from diarkit.api.turn_inputs import FilePath, OneRecording, as_turns
from diarkit.corpora.corpus import read_turns_for
from diarkit.errors import DiarkitError, as_diarkit_errors, require_type
from diarkit.transcripts.labelling import Stretch, add_speakers

LONGEST_TAIL = 60  # seconds


@as_diarkit_errors()
def assign(transcript: FilePath, turns: FilePath | OneRecording) -> str:
    """The text of an SRT, WebVTT or Whisper JSON file, with speakers. `turns` is a result, a list or an RTTM file."""
    require_type("a path", str | os.PathLike, transcript=transcript)
    path = Path(transcript)
    if isinstance(turns, str | os.PathLike):
        origin, known = os.fspath(turns), read_turns_for(path, Path(turns))
    else:
        origin, known = "the turns", as_turns(turns, "turns")
    if not known:
        raise DiarkitError(f"{path}: there are no turns to take its speakers from")

    def speakers_of(stretches: Sequence[Stretch]) -> list[str]:
        # Video editors start their clock at one hour, and some programs count in milliseconds.
        last_turn = max(turn.end for turn in known)
        if stretches and median(start for start, _ in stretches) > last_turn + LONGEST_TAIL:
            raise DiarkitError(
                f"{path}: most of it lies after the end of {origin}, at {last_turn:.0f} s; "
                "its times must count from the start of the same recording"
            )
        return attribute(stretches, known)

    return add_speakers(path, speakers_of)
