"""Find who spoke when. Turns go to standard output, or with -o to one file a recording.

examples:
  diarkit diarize call.wav --num-speakers 2
  diarkit diarize call.wav -o call.json
  diarkit diarize interviews/ -o pages/ --format html
"""

import argparse
import logging
import time
from pathlib import Path

from diarkit.api.batch import diarize_all
from diarkit.audio.folders import name_sources
from diarkit.commands.options import add_format_option, add_system_options, formats_from, settings_from
from diarkit.corpora.corpus import Corpus, read_speech
from diarkit.errors import AudioError, DiarkitError, raise_failures
from diarkit.export.destinations import open_destination
from diarkit.recipe.launch.local import available_cores

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", type=Path, help="audio files, folders of them, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="DIR_OR_FILE", help="write DIR/<id>.rttm, or a FILE whose suffix names a format"
    )
    parser.add_argument("--speech", type=Path, metavar="RTTM", help="take the speech regions from this file or folder")
    add_format_option(parser)
    add_system_options(parser)
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="log the merges of clusters, and each stage's time"
    )
    parser.add_argument(
        "--nj", type=int, default=available_cores(), metavar="J", help="files at a time (default: cores)"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.nj < 1:
        raise DiarkitError(f"--nj takes a whole number from 1 up, not {arguments.nj}")
    if arguments.verbose:
        logging.getLogger("diarkit").setLevel(logging.DEBUG)
    settings, output = settings_from(arguments), arguments.output
    corpus = Corpus(name_sources(arguments.audio, Path(output) if output else None))
    if arguments.speech:
        corpus.speech = read_speech(arguments.speech, corpus.sources)

    started, total, failures = time.perf_counter(), len(corpus.sources), []
    with open_destination(output, formats_from(arguments), total) as write:
        for number, result in enumerate(diarize_all(corpus, settings, arguments.model, arguments.nj), start=1):
            if isinstance(result, AudioError):
                failures.append(str(result))
                continue
            write(result)
            found = f"{len(result.speakers)} speaker{'s' * (len(result.speakers) != 1)} in {result.duration:.0f} s"
            log.info("[%d/%d, %.1f s] %s: %s", number, total, time.perf_counter() - started, result.recording, found)
    raise_failures(failures)
