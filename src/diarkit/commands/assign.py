"""Put speakers on an SRT, WebVTT or Whisper JSON transcript, word by word where it has word times.

example:
  diarkit diarize call.wav > call.rttm && diarkit assign call.srt --rttm call.rttm -o call.speakers.srt
"""

import argparse
import sys
from pathlib import Path

from diarkit.api.assigning import assign
from diarkit.errors import DiarkitError
from diarkit.files.user_files import save_text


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
    text = assign(arguments.transcript, arguments.rttm)
    if output:
        save_text(output, text)
    else:
        sys.stdout.write(text)
