"""Knowing a recording by its sound, whatever its file's name, place, times or tags."""

import hashlib
from contextlib import suppress
from pathlib import Path

import av

from diarkit.audio.containers import Window, links, open_container


def fingerprint(path: Path) -> str | None:
    """A digest of the audio tracks as they are coded, which is far quicker than decoding. None if there are none."""
    tracks: dict[int, hashlib._Hash] = {}
    with suppress(OSError), path.open("rb") as file:
        for link in links(Window.whole(file, str(path))):
            with suppress(av.FFmpegError), open_container(link) as container:
                streams = container.streams.audio
                digests: dict[object, hashlib._Hash] = {
                    each: tracks.setdefault(row, hashlib.sha256()) for row, each in enumerate(streams)
                }
                for packet in container.demux(streams) if streams else ():
                    digests[packet.stream].update(packet)
    return hashlib.sha256(b"".join(each.digest() for each in tracks.values())).hexdigest()[:32] if tracks else None
