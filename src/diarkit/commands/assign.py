"""Put speakers on an SRT, WebVTT or Whisper JSON transcript, word by word where it has word times.

examples:
  diarkit diarize call.wav > call.rttm && diarkit assign call.srt --rttm call.rttm -o call.speakers.srt
  diarkit assign call.json --rttm call.rttm -o call.docx
  diarkit assign transcripts/ --rttm turns/ -o documents/ --format docx
"""

import argparse
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.api.assigning import assign, read_with_speakers, write_transcript
from diarkit.audio.folders import AUDIO_SUFFIXES, id_within, walk
from diarkit.corpora.corpus import read_turns_for, recording_in_tree
from diarkit.errors import AudioError, DiarkitError, describe, raise_failures
from diarkit.formats.parsing import annotation_of
from diarkit.formats.turn_files import nested_results, read_annotations, turn_files_in
from diarkit.transcripts.transcript_files import FORMATS, INPUT_SUFFIXES, TEXT_WRITERS, transcript_format_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("transcript", type=Path, help="a file, or a folder of them")
    parser.add_argument(
        "--rttm",
        type=Path,
        required=True,
        help="a file or folder of turns; if it has several recordings, the one with the transcript's name is used",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE_OR_DIR",
        help="a file's suffix picks its format (default: standard output)",
    )
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="the format to write to a folder or to standard output (default: the input's own)",
    )
    parser.add_argument(
        "--audio",
        type=Path,
        help="the audio that a page plays (default: the file of the same name beside the transcript)",
    )


def run(arguments: argparse.Namespace) -> None:
    source, turns, output, format = arguments.transcript, arguments.rttm, arguments.output, arguments.format
    if arguments.audio and not arguments.audio.is_file():
        raise DiarkitError(f"{arguments.audio}: no such audio file")
    if source.is_dir():
        if not output or output.is_file() or arguments.audio:
            raise DiarkitError(f"{source}: is a folder, so give -o a folder too, and no --audio")
        _assign_folder(source, turns, output, format)
    elif output:
        if output.is_dir():
            output /= _renamed(source, format).name
        _require_no_input(output, source, *turn_files_in(turns, nested_results(turns)))
        result = annotation_of(source.stem, read_turns_for(source, turns))
        _assign_file(source, replace(result, audio=arguments.audio), turns, output, format)
    elif format and format not in TEXT_WRITERS:
        raise DiarkitError(f"--format {format}: needs a file to write, such as -o {source.stem}.{format}")
    else:
        sys.stdout.write(assign(source, turns, format))


def _assign_folder(folder: Path, turns: Path, output: Path, format: str | None) -> None:
    nested = nested_results(turns)
    turn_files = {file.resolve() for file in turn_files_in(turns, nested)}
    sources = [
        file
        for file in walk(folder, output)
        if file.suffix.lower() in INPUT_SUFFIXES and file.resolve() not in turn_files
    ]
    if not sources:
        raise DiarkitError(f"{folder}: holds no transcripts ({', '.join(INPUT_SUFFIXES)})")
    inputs = turn_files | {file.resolve() for file in sources}
    targets: dict[Path, Path] = {}
    for source in sources:
        target = output / _renamed(source, format).relative_to(folder)
        if target.resolve() in inputs:
            raise DiarkitError(f"{target}: is an input; write to another folder")
        if (other := targets.setdefault(target, source)) != source:
            raise DiarkitError(f"{source}: would be written to {target}, as would {other}; keep one of them")

    results = {result.recording: result for result in read_annotations(turns, nested)}
    failures = []
    for target, source in targets.items():
        try:
            _assign_file(source, _result_for(source, folder, results, turns), turns, target, format)
        except (DiarkitError, OSError) as error:
            failures.append(describe(error))
    raise_failures(failures)


def _result_for(source: Path, folder: Path, results: Mapping[str, Annotation], turns: Path) -> Annotation:
    """Its id may have its subfolder or not. A transcript among many never takes another recording's turns."""
    if name := recording_in_tree(source.relative_to(folder), results):
        return results[name]
    raise DiarkitError(f"{source}: {turns} has no turns for '{id_within(folder, source)}'")


def _assign_file(source: Path, result: Annotation, turns: Path, output: Path, format: str | None) -> None:
    transcript = read_with_speakers(source, result.turns, str(turns))
    suffix = output.suffix.lower()
    if suffix[1:] in FORMATS and format not in (None, suffix[1:]):
        raise DiarkitError(f"{output}: its suffix is not that of --format {format}")
    if not format and transcript.original and suffix[1:] not in FORMATS and suffix in ("", source.suffix.lower()):
        format = transcript.original.format
    format = format or transcript_format_of(output)
    if format == "html":
        audio = result.audio or _audio_beside(source)
        duration = max([result.duration, _seconds_of(audio), *(segment.end for segment in transcript.segments)])
        result = replace(result, duration=duration, audio=audio)
    write_transcript(transcript, result, output, format)


def _audio_beside(transcript: Path) -> Path | None:
    audio = {file.stem: file for file in sorted(transcript.parent.iterdir()) if file.suffix.lower() in AUDIO_SUFFIXES}
    return audio.get(transcript.stem) or audio.get(Path(transcript.stem).stem)  # `call.en.srt` is about `call.wav`.


def _seconds_of(audio: Path | None) -> float:
    """As its header has it, like a browser. The page warns of audio that is longer than the page's timeline."""
    from diarkit.audio.reader import count_seconds, open_audio  # Only a page is worth loading the decoders.

    if audio and audio.is_file():
        with suppress(AudioError), open_audio(audio) as opened:
            return round(opened.stated_seconds or count_seconds(audio), 3)
    return 0


def _renamed(source: Path, format: str | None) -> Path:
    return source.with_suffix(f".{format}") if format else source


def _require_no_input(output: Path, *inputs: Path) -> None:
    if output.exists() and any(output.samefile(each) for each in inputs):
        raise DiarkitError(f"{output}: is an input; write to another file")
