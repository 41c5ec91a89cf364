"""Where the results of `diarkit diarize` go: to a folder, to one file, or to standard output."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.errors import DiarkitError
from diarkit.export.suffixes import SUFFIXES, format_named_by
from diarkit.export.writers import CSV_HEADER, format_for_file, format_result
from diarkit.files.user_files import require_savable, save_text

JOINABLE = ("rttm", "json", "csv")

Write = Callable[[Annotation], None]


def folder_named_by(output: str | None) -> Path | None:
    """`output` is text, since a closing slash says that it is a folder."""
    if output is None:
        return None
    path = Path(output)
    if format_named_by(path) and not path.is_dir() and not output.endswith(("/", "\\")):
        return None
    if path.exists() and not path.is_dir():
        raise DiarkitError(f"{path}: is no folder, and its suffix names no format")
    return path


def file_for(folder: Path, recording: str, form: str) -> Path:
    return folder / f"{recording}{SUFFIXES[form]}"


@contextmanager
def open_joined(path: Path | None, formats: Sequence[str], recordings: int) -> Iterator[Write]:
    """Yield what writes each result to one file, whose suffix names a format, or with no path to standard output."""
    named = path and format_named_by(path)
    if not path or not named:
        yield _to_standard_output(formats or ["rttm"], recordings)
        return
    files = {form: path.with_suffix(SUFFIXES[form]) for form in formats} | {named: path}
    if len(formats) == 1:  # as in `-o turns.txt --format rttm`
        files = {formats[0]: path}
    _require_joinable(list(files), recordings)
    for file in files.values():
        require_savable(file)
    results: list[Annotation] = []
    yield results.append
    for form, file in files.items() if results else ():
        parts = (format_for_file(result, form, file).removeprefix(CSV_HEADER) for result in results)
        save_text(file, CSV_HEADER * (form == "csv") + "".join(parts))


def _to_standard_output(formats: Sequence[str], recordings: int) -> Write:
    def write(result: Annotation) -> None:
        sys.stdout.write(format_result(result, formats[0]).removeprefix(CSV_HEADER))

    if len(formats) > 1:
        raise DiarkitError("standard output takes one --format; give -o DIR to get a file for each")
    _require_joinable(formats, recordings)
    sys.stdout.write(CSV_HEADER * (formats[0] == "csv"))
    return write


def _require_joinable(formats: Sequence[str], recordings: int) -> None:
    for form in formats:
        if recordings > 1 and form not in JOINABLE:
            raise DiarkitError(f"--format {form} holds one recording; give -o DIR to get a file for each")
