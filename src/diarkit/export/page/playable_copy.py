"""A FLAC copy beside the page, for audio that browsers cannot play."""

import logging
from dataclasses import replace
from pathlib import Path

from diarkit.annotation import Annotation
from diarkit.audio.folders import PAGE_AUDIO_ENDING
from diarkit.errors import DiarkitError
from diarkit.files.user_files import saving

UNPLAYABLE_OPENINGS = (b"NIST", b"FORM")  # SPHERE and AIFF, whatever the suffix says

log = logging.getLogger(__name__)


def with_playable_audio(result: Annotation, page: Path) -> Annotation:
    """The result for the page to show. If no copy can be made, the page is still worth having."""
    import soundfile  # Only pages need this, and it is slow to import.

    if not result.audio or not result.audio.is_file():
        return result
    copy = page.with_name(page.stem + PAGE_AUDIO_ENDING)
    try:
        if not _is_unplayable(result.audio):
            return result
        _write_copy(result.audio, copy)
    except (DiarkitError, OSError, soundfile.LibsndfileError) as error:
        log.warning("%s: has no copy of the audio that a browser can play: %s", page, error)
        return result
    log.info("%s: browsers cannot play this, so the page plays %s", result.audio, copy)
    return replace(result, audio=copy)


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
