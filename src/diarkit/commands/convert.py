"""Change the format of turns, rename or merge their speakers, or make an HTML page of them.
Turns may be RTTM, JSON, CSV, a TextGrid or Audacity's labels. Speakers who get the same name are merged.

examples:
  diarkit convert call.rttm -o call.TextGrid
  diarkit convert call.TextGrid -o call.html --audio call.wav
  diarkit convert call.rttm -o named.csv --rename speaker1=Ann --rename speaker3=Ann
"""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.api.result import Result
from diarkit.cli.options import add_format_option, formats_from
from diarkit.corpora.namesakes import entry_for
from diarkit.errors import DiarkitError
from diarkit.export.destinations import destination_of, open_joined
from diarkit.files.text import composed
from diarkit.formats.turn_files import nested_results, read_annotations


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("turns", type=Path, help="a file of turns, or a folder of them")
    parser.add_argument(
        "-o", "--output", metavar="FILE_OR_DIR", help="write a FILE whose suffix names a format, or DIR/<id>.rttm"
    )
    add_format_option(parser)
    parser.add_argument("--audio", type=Path, help="the recording: a page plays it, and the result gets its length")
    parser.add_argument(
        "--rename", action="append", default=[], metavar="OLD=NEW", help="rename a speaker; repeat it to rename several"
    )


def run(arguments: argparse.Namespace) -> None:
    annotations = read_annotations(arguments.turns, nested_results(arguments.turns))
    if not annotations:
        raise DiarkitError(f"{arguments.turns}: has no turns")
    if arguments.audio:
        annotations = [_with_audio(annotations, arguments.audio, arguments.turns)]
    names = _new_names(arguments.rename, annotations, arguments.turns)
    results = [_renamed(annotation, names) for annotation in annotations]

    target, formats = destination_of(arguments.output) if arguments.output else None, formats_from(arguments)
    if target and not target.named:
        for result in results:
            for form, file in target.files(result.recording, formats or ["rttm"]).items():
                result.write(file, form)
        return
    with open_joined(target, formats, len(results)) as write:
        for result in results:
            write(result)


def _with_audio(annotations: Sequence[Annotation], audio: Path, origin: Path) -> Annotation:
    from diarkit.audio.reader import count_seconds  # The decoders are slow to load.

    chosen = entry_for(audio, {annotation.recording: annotation for annotation in annotations}, origin)
    seconds, last = round(count_seconds(audio), 3), max((turn.end for turn in chosen.turns), default=0)
    if last > seconds + 1:
        raise DiarkitError(f"{audio}: is {seconds:.0f} s long, but the turns of {origin} go on to {last:.0f} s")
    return replace(chosen, duration=max(seconds, last), audio=audio.absolute())


def _new_names(renames: Sequence[str], annotations: Sequence[Annotation], origin: Path) -> dict[str, str]:
    speakers = {speaker for annotation in annotations for speaker in annotation.speakers}
    names: dict[str, str] = {}
    for rename in renames:
        old, equals, new = composed(rename).partition("=")
        if not equals:
            raise DiarkitError(f"--rename {rename}: expected OLD=NEW, such as speaker1=Ann")
        if old not in speakers:
            raise DiarkitError(f"{origin}: has no speaker {old!r}; it has {', '.join(sorted(speakers)) or 'none'}")
        if names.setdefault(old, new) != new:
            raise DiarkitError(f"--rename: {old!r} is given two names")
    return names


def _renamed(annotation: Annotation, names: Mapping[str, str]) -> Result:
    result = Result(**vars(annotation))
    own = {old: names[old] for old in result.speakers if old in names}
    return result.renamed(own) if own else result
