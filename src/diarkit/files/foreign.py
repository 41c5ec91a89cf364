"""Naming the kinds of file that people give in place of the text that we read."""

import re
from pathlib import Path

from diarkit.errors import DiarkitError

OPENING = 1024  # bytes, which are enough to tell

# The first sign that fits counts.
_SIGNS = {
    "compressed (unpack it first)": rb"\x1f\x8b|BZh\d1AY&SY|\xfd7zXZ\0|\x28\xb5\x2f\xfd",
    "a ZIP archive (unpack it first)": rb"PK\x03\x04",
    "an Office document": rb"\xd0\xcf\x11\xe0",
    "an RTF document": rb"\{\\rtf",
    "a PDF document": rb"%PDF-",
    "an ELAN file (ELAN can export a TextGrid or subtitles)": rb"(\xef\xbb\xbf)?<\?xml.*<ANNOTATION_DOCUMENT",
    "XML": rb"(\xef\xbb\xbf)?<\?xml",
    "audio or video": rb"RIFF....WAVE|fLaC[\0\x80]|OggS\0|ID3[\2-\4]|\0\0..ftyp",
}
_ZIPPED = {
    ".docx": "a Word document",
    ".xlsx": "an Excel workbook (Excel can save CSV)",
    ".odt": "an OpenDocument text",
    ".ods": "an OpenDocument spreadsheet",
}


def refuse_foreign(path: Path, opening: bytes, expected: str) -> None:
    """If the file's first bytes show another kind of file, say which, and what is `expected`."""
    for kind, sign in _SIGNS.items():
        if re.match(sign, opening, re.DOTALL):
            name = _ZIPPED.get(path.suffix.lower(), kind) if opening.startswith(b"PK") else kind
            raise DiarkitError(f"{path}: is {name}; expected {expected}")
