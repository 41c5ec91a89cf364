"""The formats of results, apart from their writers so that options can name them without loading NumPy."""

from pathlib import Path

SUFFIXES = {
    "rttm": ".rttm",
    "json": ".json",
    "csv": ".csv",
    "textgrid": ".TextGrid",
    "audacity": ".txt",
    "html": ".html",
}


def format_named_by(path: Path) -> str | None:
    return next((name for name, suffix in SUFFIXES.items() if suffix.lower() == path.suffix.lower()), None)


def file_name(recording: str, format: str, mirror: bool = False) -> str:
    """An id from wav.scp may hold any slashes and dots, so it stays one name."""
    is_path = mirror and "/" in recording
    return (recording if is_path else recording.replace("%", "%25").replace("/", "%2F")) + SUFFIXES[format]
