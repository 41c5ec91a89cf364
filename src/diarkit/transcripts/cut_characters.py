"""Reading a transcript in which whisper.cpp has cut characters in half, between two tokens."""

import logging
import re
from pathlib import Path

from diarkit.errors import DiarkitError
from diarkit.files.text import read_text

STRAY_BYTE = re.compile(r"[\udc80-\udcff]")  # as `surrogateescape` spells it
UNKNOWN = "\N{REPLACEMENT CHARACTER}"

log = logging.getLogger(__name__)


def read_mended_text(path: Path, expected: str) -> str:
    """A cut character is put together where its first byte is."""
    try:
        return read_text(path, expected)
    except DiarkitError:
        text = re.sub(r"\r\n?", "\n", path.read_bytes().decode("utf-8-sig", errors="surrogateescape"))
        strays = "".join(STRAY_BYTE.findall(text)).encode(errors="surrogateescape")
        joined = strays.decode(errors="surrogateescape")
        # Bytes that do not add up to characters mean another encoding, except in whisper.cpp's own JSON.
        if not strays or (STRAY_BYTE.search(joined) and not re.search(r'"transcription"\s*:', text)):
            raise
    lines = [number for number, line in enumerate(text.split("\n"), start=1) if STRAY_BYTE.search(line)]
    others = f", as on {len(lines) - 1} more" if len(lines) > 1 else ""
    log.warning("%s:%d: a character is cut in half on this line%s; check the spelling there", path, lines[0], others)
    replacements = (
        piece
        for character in joined
        for piece in ([UNKNOWN] if STRAY_BYTE.match(character) else [character, "", "", ""][: len(character.encode())])
    )
    return STRAY_BYTE.sub(lambda _: next(replacements), text)
