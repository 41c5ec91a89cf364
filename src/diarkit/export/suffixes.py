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
