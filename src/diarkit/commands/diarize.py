"""Find who spoke when. Turns go to standard output, or with -o to one file a recording.
A rerun with -o DIR skips the recordings whose results are up to date.

examples:
  diarkit diarize call.wav --num-speakers 2
  diarkit diarize call.wav -o call.json
  diarkit diarize interviews/ -o pages/ --format html
  diarkit diarize archive/ -o turns/ --voices samples/ --index people.db
"""

import argparse
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from diarkit.api.batch import diarize_all
from diarkit.api.diarizer import Diarizer
from diarkit.api.result import Result
from diarkit.audio.folders import name_sources
from diarkit.cli.options import (
    add_format_option,
    add_naming_options,
    add_system_options,
    formats_from,
    settings_from,
)
from diarkit.cli.resuming import Journal, recording_keys
from diarkit.config.settings import Settings
from diarkit.corpora.corpus import Corpus, read_speech
from diarkit.errors import AudioError, DiarkitError, raise_failures
from diarkit.export.destinations import destination_of, open_joined
from diarkit.files.keys import key_of, status_key
from diarkit.files.user_files import require_writable
from diarkit.recipe.launch.local import available_cores
from diarkit.speakers.naming import Naming, Outcomes
from diarkit.speakers.samples import samples_in
from diarkit.stages.speaker_voices import require_voices

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audio", nargs="+", type=Path, help="audio files, folders of them, or - for standard input")
    parser.add_argument(
        "-o", "--output", metavar="DIR_OR_FILE", help="write DIR/<id>.rttm, or a FILE whose suffix names a format"
    )
    parser.add_argument("--speech", type=Path, metavar="DIR_OR_FILE", help="speech regions: turns, .lab or `segments`")
    add_format_option(parser)
    parser.add_argument("--embeddings", action="store_true", help="put each speaker's embedding in the JSON")
    add_naming_options(parser)
    add_system_options(parser)
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="log the merges of clusters, and each stage's time"
    )
    parser.add_argument("--nj", type=int, default=available_cores(), metavar="J", help="cores to use (default: all)")


def run(arguments: argparse.Namespace) -> None:
    if arguments.nj < 1:
        raise DiarkitError(f"--nj takes a whole number from 1 up, not {arguments.nj}")
    if arguments.verbose:
        logging.getLogger("diarkit").setLevel(logging.DEBUG)
    settings, output = settings_from(arguments), arguments.output
    corpus = Corpus(name_sources(arguments.audio, Path(output) if output else None))
    if arguments.speech:
        corpus.speech = read_speech(arguments.speech, corpus.sources)

    target, formats = destination_of(output) if output else None, formats_from(arguments)
    if _needs_voices(arguments):
        require_voices(settings)
    if arguments.embeddings and "json" not in formats and not (target and target.named == "json"):
        raise DiarkitError("--embeddings: only JSON holds them; add --format json")
    if target and not target.named:
        failures = _fill_folder(target.path, corpus, settings, arguments)
    else:
        with open_joined(target, formats, len(corpus.sources)) as write:
            failures = _diarize(corpus, settings, arguments, write)
    raise_failures(failures)


def _needs_voices(arguments: argparse.Namespace) -> bool:
    return bool(arguments.embeddings or arguments.voices or arguments.index_file)


def _fill_folder(folder: Path, corpus: Corpus, settings: Settings, arguments: argparse.Namespace) -> list[str]:
    require_writable(folder)
    options: dict[str, object] = {"embeddings": arguments.embeddings}
    if arguments.voices and not arguments.index_file:
        options["voices"] = {name: [*map(status_key, files)] for name, files in samples_in(arguments.voices).items()}
    keys = recording_keys(corpus, settings, arguments.model, options)
    journal = Journal(folder, formats_from(arguments) or ["rttm"], corpus, keys)

    def write_with_todays_names(result: Result) -> None:
        if result.recording in keys:
            keys[result.recording] = key_of([keys[result.recording], result.turns, result.match_scores])
        journal.write(result)

    if arguments.index_file:  # Only the index knows what it holds, and whom a user has renamed since.
        return _diarize(corpus, settings, arguments, write_with_todays_names)
    left = {recording: source for recording, source in sorted(corpus.sources.items()) if journal.outdated(recording)}
    if done := len(corpus.sources) - len(left):
        log.info("%s: %d of %d recordings are up to date", folder, done, len(corpus.sources))
    return _diarize(replace(corpus, sources=left), settings, arguments, journal.write)


def _diarize(
    corpus: Corpus, settings: Settings, arguments: argparse.Namespace, write: Callable[[Result], object]
) -> list[str]:
    """Returns why some recordings could not be read."""
    started, total, failures, model = time.perf_counter(), len(corpus.sources), [], arguments.model
    naming = Naming(Diarizer(settings, model), arguments.voices, arguments.index_file)
    versions = recording_keys(corpus, settings, model, None) if arguments.index_file else {}

    def diarize(left: Corpus) -> Outcomes:
        return diarize_all(left, settings, model, arguments.nj, _needs_voices(arguments))

    for number, result in enumerate(naming.name_all(corpus, versions, diarize), start=1):
        if isinstance(result, AudioError):
            failures.append(str(result))
            continue
        write(result if arguments.embeddings else replace(result, voices={}))
        found = f"{len(result.speakers)} speaker{'s' * (len(result.speakers) != 1)} in {result.duration:.0f} s"
        log.info("[%d/%d, %.1f s] %s: %s", number, total, time.perf_counter() - started, result.recording, found)
    return failures
