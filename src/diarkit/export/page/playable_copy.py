"""A compact copy beside the page, for audio that browsers play at the wrong moment or not at all.

It is made from the samples that were diarized, so it has their clock. FFmpeg is imported late, as only pages need it.
"""

import logging
from contextlib import suppress
from pathlib import Path

from diarkit.audio.folders import PAGE_AUDIO_ENDING
from diarkit.errors import DiarkitError
from diarkit.files.keys import content_key
from diarkit.files.user_files import saving

RATE = 24000
ENCODING = {"b": "32000", "compression_level": "0", "frame_duration": "60"}  # Opus at its quickest
SOURCE_TAG = "DIARKIT_SOURCE"  # It holds the key of what was copied.

log = logging.getLogger(__name__)


def playable_copy(audio: Path | None, page: Path) -> Path | None:
    """Write one if it is needed and not yet there. If none can be made, the page is still worth having."""
    if audio and not audio.exists():
        log.warning("%s: its audio is not at %s, so the page will ask for it", page, audio)
    if not audio or not audio.is_file() or plays_exactly(audio):
        return None
    import av

    copy = page.with_name(page.stem + PAGE_AUDIO_ENDING)
    try:
        if (key := content_key(audio)) != _source_of(copy):
            with saving(copy) as temporary:
                _encode(audio, key, temporary)
            log.debug("%s: browsers may not play this exactly, so the page plays the copy %s", audio, copy.name)
    except (DiarkitError, OSError, av.FFmpegError) as error:
        log.warning("%s: has no copy of the audio that browsers play exactly: %s", page, error)
        return None
    return copy


def plays_exactly(audio: Path) -> bool:
    from diarkit.export.page import exact_forms

    return exact_forms.plays_exactly(audio)


def _source_of(copy: Path) -> str | None:
    import av

    from diarkit.audio.containers import Window, open_container

    if copy.is_file():
        with suppress(av.FFmpegError), copy.open("rb") as file, open_container(Window.whole(file, copy.name)) as found:
            return found.metadata.get(SOURCE_TAG)
    return None


def _encode(source: Path, key: str, target: Path) -> None:
    import av

    from diarkit.audio.reader import open_audio

    # Without `bitexact`, each copy would get a random id.
    with (
        open_audio(source) as audio,
        target.open("wb") as file,
        av.open(file, "w", "webm", container_options={"fflags": "+bitexact"}) as container,
    ):
        container.metadata[SOURCE_TAG] = key
        stream = container.add_stream("libopus", RATE, ENCODING, layout="mono", format="flt")
        written = 0
        for block in filter(len, audio.mono_blocks_at(RATE)):
            frame = av.AudioFrame.from_ndarray(block.clip(-1, 1)[None], "flt", "mono")
            frame.sample_rate, frame.pts = RATE, written
            container.mux(stream.encode(frame))
            written += len(block)
        container.mux(stream.encode(None))
