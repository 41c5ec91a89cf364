"""From bytes to FFmpeg's containers: where one lies in a file, and what its header is worth."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import av
from av.container import InputContainer

NO_PLAYLISTS = {"protocol_whitelist": "none"}  # They would make the library open other files and addresses.
LONG_SEARCH = {"probesize": str(1 << 27), "analyzeduration": str(1 << 40)}
# Before version 19, PyAV fails on a tag that is not UTF-8 unless told otherwise.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
KNOWN_SIZES = range(256, 0x7FFF0000)  # A WAV that was written to a pipe states its bare header, or a huge size.
OUTGROWN = 1.01  # as when a recorder dies before it has brought the header up to date
TAGS = (b"ID3", b"id3 ", b"TAG", b"APETAGEX", b"LIST")
# How each link of a chain begins. In Ogg, the first pages of a link's streams lie together.
LINK_STARTS = {b"OggS": re.compile(rb"OggS\x00\x02\x00{8}"), b"fLaC": re.compile(rb"fLaC[\x00\x80]\x00\x00\x22")}
SHORTEST_LINK = 512
CHUNK = 1 << 20


@dataclass
class Window:
    """A stretch of a file that reads as a file. It has its own position, so several can share one file."""

    file: IO[bytes]
    name: str  # FFmpeg knows formats without a header by their suffix.
    start: int
    size: int
    position: int = 0

    @classmethod
    def whole(cls, file: IO[bytes], name: str) -> "Window":
        return cls(file, name, 0, file.seek(0, os.SEEK_END))

    def part(self, offset: int, size: int) -> "Window":
        return Window(self.file, self.name, self.start + offset, max(min(size, self.size - offset), 0))

    def peek(self, offset: int, size: int) -> bytes:
        if offset >= self.size:
            return b""
        self.file.seek(self.start + offset)
        return self.file.read(min(size, self.size - offset))

    def read(self, size: int) -> bytes:
        content = self.peek(self.position, size)
        self.position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        target = offset + (0, self.position, self.size)[whence]
        if target < 0:
            return -1  # FFmpeg's sign of failure
        self.position = target
        return target

    def tell(self) -> int:
        return self.position


def open_container(window: Window) -> InputContainer:
    options = NO_PLAYLISTS
    if window.peek(8, 4) == b"WAVE":  # PyAV warns of options that the format does not take.
        options = options | _wav_options(window)
    container = _open(window, options)
    if container.streams.audio or container.format.name not in ("flv", "mpeg", "mpegts"):
        return container
    container.close()  # These formats may tell of a track only when it starts.
    return _open(window, options | LONG_SEARCH)


def _wav_options(window: Window) -> dict[str, str]:
    packet = min(max(window.size >> 8, 1 << 14), 1 << 17)  # Big packets save calls, but the first is slow to probe.
    is_outgrown = wav_fullness(window) > OUTGROWN
    return {"max_size": str(packet), "max_probe_packets": "1", "ignore_length": str(int(is_outgrown))}


def _open(window: Window, options: dict[str, str]) -> InputContainer:
    reader: Any = window.part(0, window.size)
    container: InputContainer = av.open(reader, "r", container_options=options, **ANY_TAGS)
    return container


def wav_size(window: Window, offset: int = 0) -> int | None:
    """The bytes that a WAV says it has, if one starts at the offset."""
    head = window.peek(offset, 12)
    return int.from_bytes(head[4:8], "little") + 8 if (head[:4], head[8:]) == (b"RIFF", b"WAVE") else None


def wav_fullness(window: Window) -> float:
    """A WAV's size over the one that it states, or 1. FFmpeg would read the lesser, and say nothing."""
    stated = wav_size(window)
    if stated is None or stated - 8 not in KNOWN_SIZES or window.peek(stated, 8).startswith(TAGS):
        return 1
    return window.size / stated


def counts_its_frames(mp3: Window) -> bool:
    """Whether an MP3's first frame states its length. If not, or if more is joined on, FFmpeg guesses."""
    start = 0
    while (head := mp3.peek(start, 10)).startswith(b"ID3"):
        start += 10 + sum(byte << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False))
    size = re.search(rb"(?s)(?:(?:Xing|Info).{8}|VBRI.{6})(.{4})", mp3.peek(start, 64))
    return size is not None and mp3.size - start <= OUTGROWN * int.from_bytes(size[1], "big")


def links(window: Window) -> Iterator[Window]:
    """Part a chained Ogg, or FLACs or WAVs joined end to end. FFmpeg would hold them all to the first header."""
    start = 0
    for end in _link_starts(window):
        yield window.part(start, end - start)
        start = end
    yield window.part(start, window.size)


def _link_starts(window: Window) -> Iterator[int]:
    last = 0
    while (size := wav_size(window, last)) and wav_size(window, last + size):
        last += size
        yield last
    if pattern := LINK_STARTS.get(window.peek(0, 4)):
        for offset in range(0, window.size, CHUNK):
            for match in pattern.finditer(window.peek(offset, CHUNK + 16)):
                if offset + match.start() >= last + SHORTEST_LINK:
                    last = offset + match.start()
                    yield last
