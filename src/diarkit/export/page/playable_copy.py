"""A FLAC copy beside the page, for audio that browsers cannot play."""

import logging
from pathlib import Path

from diarkit.audio.folders import PAGE_AUDIO_ENDING
from diarkit.errors import DiarkitError
from diarkit.files.user_files import saving

UNPLAYABLE_OPENINGS = (b"NIST", b"FORM")  # SPHERE and AIFF, whatever the suffix says

log = logging.getLogger(__name__)


def playable_copy(audio: Path | None, page: Path) -> Path | None:
    """Write one if it is needed. If none can be made, the page is still worth having."""
    if not audio or not audio.is_file():
        return None
    import soundfile  # Only pages need this, and it is slow to import.

    copy = page.with_name(page.stem + PAGE_AUDIO_ENDING)
    try:
        if not _is_unplayable(audio):
            return None
        _write_copy(audio, copy)
    except (DiarkitError, OSError, soundfile.LibsndfileError) as error:
        log.warning("%s: has no copy of the audio that a browser can play: %s", page, error)
        return None
    log.info("%s: browsers cannot play this, so the page plays the copy %s beside it", audio, copy.name)
    return copy


def _is_unplayable(audio: Path) -> bool:
    import soundfile

    with audio.open("rb") as file:
        opening = file.read(4)
    if opening != b"RIFF":
        return opening in UNPLAYABLE_OPENINGS or audio.suffix.lower() == ".gsm"
    try:
        codec = soundfile.info(audio).subtype
    except soundfile.LibsndfileError:  # such as a video
        return False
    return "ADPCM" in codec or "GSM" in codec


def _write_copy(source: Path, copy: Path) -> None:
    import soundfile

    from diarkit.audio.reader import open_audio

    with (
        open_audio(source, None) as audio,
        saving(copy) as temporary,
        soundfile.SoundFile(temporary, "w", audio.sample_rate, 1, "PCM_16", format="FLAC") as file,
    ):
        for block in audio.mono_blocks():
            file.write(block.clip(-1, 1))
