"""Find who spoke when. Turns go to standard output, or with -o to one file a recording.
A rerun with -o DIR skips the recordings whose results are up to date.

examples:
  diarkit diarize call.wav --num-speakers 2
  diarkit diarize call.wav -o call.json
  diarkit diarize interviews/ -o pages/ --format html
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

from diarkit.api.batch import diarize_all
from diarkit.audio.folders import name_sources
from diarkit.commands.options import add_format_option, add_system_options, formats_from, settings_from
from diarkit.commands.resuming import Journal, recording_keys
from diarkit.config.settings import Settings
from diarkit.corpora.corpus import Corpus, read_speech
from diarkit.errors import AudioError, DiarkitError, raise_failures
from diarkit.export.destinations import Write, folder_named_by, open_joined
from diarkit.export.suffixes import format_named_by
from diarkit.recipe.launch.local import available_cores
from diarkit.stages.speaker_voices import require_voices

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", type=Path, help="audio files, folders of them, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="DIR_OR_FILE", help="write DIR/<id>.rttm, or a FILE whose suffix names a format"
    )
    parser.add_argument("--speech", type=Path, metavar="RTTM", help="take the speech regions from this file or folder")
    add_format_option(parser)
    parser.add_argument("--embeddings", action="store_true", help="put each speaker's embedding in the JSON")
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

    folder, formats = folder_named_by(output), formats_from(arguments)
    if arguments.embeddings:
        require_voices(settings)
        if "json" not in formats and (folder or format_named_by(Path(output or "")) != "json"):
            raise DiarkitError("--embeddings: only JSON holds them; add --format json")
    if folder is None:
        with open_joined(Path(output) if output else None, formats, len(corpus.sources)) as write:
            failures = _diarize(corpus, settings, arguments, write)
    else:
        folder.mkdir(parents=True, exist_ok=True)
        keys = recording_keys(corpus, settings, arguments.model, {"embeddings": arguments.embeddings})
        journal = Journal(folder, formats or ["rttm"], keys)
        left = {recording: corpus.sources[recording] for recording in journal.unfinished(sorted(corpus.sources))}
        if done := len(corpus.sources) - len(left):
            log.info("%s: %d of %d recordings are up to date", folder, done, len(corpus.sources))
        failures = _diarize(replace(corpus, sources=left), settings, arguments, journal.write)
    raise_failures(failures)


def _diarize(corpus: Corpus, settings: Settings, arguments: argparse.Namespace, write: Write) -> list[str]:
    """Returns why some recordings could not be read."""
    started, total, failures = time.perf_counter(), len(corpus.sources), []
    results = diarize_all(corpus, settings, arguments.model, arguments.nj, arguments.embeddings)
    for number, result in enumerate(results, start=1):
        if isinstance(result, AudioError):
            failures.append(str(result))
            continue
        write(result)
        found = f"{len(result.speakers)} speaker{'s' * (len(result.speakers) != 1)} in {result.duration:.0f} s"
        log.info("[%d/%d, %.1f s] %s: %s", number, total, time.perf_counter() - started, result.recording, found)
    return failures
