"""Decoding of a container's first audio track, on its own clock, as far as it goes."""

import logging
import os
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import IO

import av
from av.container import InputContainer

from diarkit.arrays import Array

BLOCK = 1 << 16
# A jump in the timestamps within these seconds is lost audio. Less is jitter; more is a clock that was reset.
LOST_AUDIO = (0.1, 600)
KNOWN_SIZES = range(256, 0x7FFF0000)  # A WAV that was written to a pipe states its bare header, or a huge size.

log = logging.getLogger(__name__)


def stated_seconds(container: InputContainer) -> float | None:
    stream = container.streams.audio[0]
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def wav_fullness(file: IO[bytes]) -> float:
    """A WAV's size over the one that it states, or 1. FFmpeg would read the lesser, and say nothing."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    tag, stated, kind = file.read(4), int.from_bytes(file.read(4), "little"), file.read(4)
    return size / (stated + 8) if (tag, kind) == (b"RIFF", b"WAVE") and stated in KNOWN_SIZES else 1


def decode(container: InputContainer, name: str, damaged: bool) -> Iterator[Array]:
    """Yield float32 blocks of [samples, channels]."""
    codec = container.streams.audio[0].codec_context
    rate, layout, channels = codec.sample_rate, codec.layout, codec.channels
    # Files joined end to end may change rate or layout on the way.
    for _, frames in groupby(_frames(container, name, damaged), lambda f: (f.format.name, f.layout.name, f.rate)):
        converter = av.AudioResampler("flt", layout, rate)
        for block in chain(_gathered(frames), [None]):
            yield from (piece.to_ndarray().reshape(-1, channels) for piece in converter.resample(block))


def _gathered(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Join a codec's tiny frames, since converting each costs more than decoding it."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        while block := queue.read(BLOCK):
            yield block
    if block := queue.read():
        yield block


def _frames(container: InputContainer, name: str, damaged: bool) -> Iterator[av.AudioFrame]:
    """Silence stands in for what is lost, so that later turns keep their times."""
    seconds = 0.0
    due = None if container.start_time is None else container.start_time / av.time_base  # A video may start first.
    for frame in _attempts(container):
        if frame is None:
            damaged = True
            continue
        length, start = frame.samples / frame.sample_rate, due if frame.time is None else frame.time
        if start is not None and due is not None and LOST_AUDIO[0] < start - due < LOST_AUDIO[1]:
            yield _silence(frame, start - due)
            seconds += start - due
        seconds, due = seconds + length, None if start is None else start + length
        yield frame
    if seconds and (damaged or seconds < 0.99 * (stated_seconds(container) or 0) - 0.5):
        log.warning("%s: damaged, or its header has the wrong length; using the %.1f s that decode", name, seconds)


def _attempts(container: InputContainer) -> Iterator[av.AudioFrame | None]:
    """None marks damage."""
    try:
        for packet in container.demux(container.streams.audio[0]):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


def _silence(like: av.AudioFrame, seconds: float) -> av.AudioFrame:
    frame = av.AudioFrame(like.format, like.layout, round(seconds * like.sample_rate))
    frame.sample_rate = like.sample_rate
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame
