"""Where the results of `diarkit diarize` go: to a folder, to one file, or to standard output."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.errors import DiarkitError
from diarkit.export.suffixes import SUFFIXES, format_named_by
from diarkit.export.writers import CSV_HEADER, format_result, write_result
from diarkit.files.user_files import save_text

JOINABLE = ("rttm", "json", "csv")

Write = Callable[[Annotation], None]


@contextmanager
def open_destination(output: str | None, formats: Sequence[str], recordings: int) -> Iterator[Write]:
    """Yield what writes each result. `output` is text, since a closing slash says that it is a folder."""
    if output is None:
        yield _to_standard_output(formats or ["rttm"], recordings)
        return
    path = Path(output)
    named = None if path.is_dir() or output.endswith(("/", "\\")) else format_named_by(path)
    if named is None:
        yield _to_folder(path, formats or ["rttm"])
        return
    files = {form: path.with_suffix(SUFFIXES[form]) for form in formats} | {named: path}
    if len(formats) == 1:  # as in `-o turns.txt --format rttm`
        files = {formats[0]: path}
    _require_joinable(list(files), recordings)
    results: list[Annotation] = []
    yield results.append
    for form, file in files.items() if results else ():
        parts = (format_result(result, form, file.parent).removeprefix(CSV_HEADER) for result in results)
        save_text(file, CSV_HEADER * (form == "csv") + "".join(parts))


def _to_folder(folder: Path, formats: Sequence[str]) -> Write:
    def write(result: Annotation) -> None:
        for form in formats:
            write_result(result, folder / f"{result.recording}{SUFFIXES[form]}", form)

    if folder.exists() and not folder.is_dir():
        raise DiarkitError(f"{folder}: is no folder, and its suffix names no format")
    folder.mkdir(parents=True, exist_ok=True)
    return write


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
