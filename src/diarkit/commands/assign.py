"""Put speakers on an SRT, WebVTT or Whisper JSON transcript, word by word where it has word times.

example:
  diarkit diarize call.wav > call.rttm && diarkit assign call.srt --rttm call.rttm -o call.speakers.srt
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from diarkit.algorithms.attribution import attribute
from diarkit.corpora.corpus import read_turns_for
from diarkit.errors import DiarkitError
from diarkit.files.user_files import save_text
from diarkit.transcripts.labelling import Stretch, add_speakers

LONGEST_TAIL = 60  # seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("transcript", type=Path)
    parser.add_argument(
        "--rttm", type=Path, required=True, help="the turns; of several recordings, the transcript's name picks one"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="(default: standard output)")


def run(arguments: argparse.Namespace) -> None:
    output = arguments.output
    if output and output.exists() and (output.samefile(arguments.transcript) or output.samefile(arguments.rttm)):
        raise DiarkitError(f"{output}: is an input; write to another file")
    turns = read_turns_for(arguments.transcript, arguments.rttm)

    def speakers_of(stretches: Sequence[Stretch]) -> list[str]:
        # Video editors start their clock at one hour, and some programs count in milliseconds.
        last_turn = max(turn.end for turn in turns)
        if stretches and median(start for start, _ in stretches) > last_turn + LONGEST_TAIL:
            raise DiarkitError(
                f"{arguments.transcript}: most of it lies after the end of {arguments.rttm}, at {last_turn:.0f} s; "
                "its times must count from the start of the same recording"
            )
        return attribute(stretches, turns)

    text = add_speakers(arguments.transcript, speakers_of)
    if output:
        save_text(output, text)
    else:
        sys.stdout.write(text)
