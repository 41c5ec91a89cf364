"""A result in each of the formats that people use."""

from collections.abc import Iterable
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.errors import DiarkitError
from diarkit.export.page import format_page, format_page_file
from diarkit.files.names import format_named_by
from diarkit.files.user_files import save_text
from diarkit.formats.catalogue import FORMATS, SUFFIXES


def format_result(result: Annotation, format: str) -> str:
    if format not in SUFFIXES:
        raise DiarkitError(f"{format!r} is not one of the formats: {', '.join(FORMATS)}")
    return write(result) if (write := FORMATS[format].write) else format_page(result, None)


def write_result(result: Annotation, path: Path, format: str | None = None) -> None:
    format = format or format_named_by(path, SUFFIXES) or path.name
    save_text(path, format_for_file(result, format, path), private=holds_voices([result], format))


def holds_voices(results: Iterable[Annotation], format: str) -> bool:
    return format == "json" and any(result.voices for result in results)


def format_for_file(result: Annotation, format: str, path: Path, home: Path | None = None) -> str:
    """The text for `path`. `home` is as for `format_page_file`."""
    return format_page_file(result, path, home) if format == "html" else format_result(result, format)
