"""Decoding of one audio track, on its container's clock, as far as it goes."""

import gc
from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import av
import numpy as np
from av.container import InputContainer

from diarkit.arrays import Array
from diarkit.audio.clock import LONGEST_BREAK, Clock
from diarkit.audio.containers import OUTGROWN, TAGS, Window, counts_its_frames, links, open_container, wav_fullness
from diarkit.audio.mixing import Mixer
from diarkit.audio.tracks import Track, centre_of
from diarkit.limits import MAX_HOURS

BLOCK = 1 << 16
JITTER = 0.1  # A longer jump in the timestamps is a gap.

# Formats, by FFmpeg's first name for them. In those not listed, a length is a guess or is read from the file's end.
STATE_TRACK_LENGTH = ("aiff", "ape", "au", "avi", "caf", "flac", "mov", "nistsphere", "tta", "w64", "wv")
STATE_FILE_LENGTH = ("asf", "flv", "matroska")
MAY_RESET = ("mpeg", "mpegts")
UNTIMED = ("aac", "ac3", "eac3", "loas", "mp3")  # FFmpeg makes their times up, at the first sample rate.


class Decoder:
    """Yields float32 blocks of [samples, channels]. Silence fills gaps, so that later turns keep their times."""

    def __init__(self, window: Window, track: Track, sample_rate: int) -> None:
        self.window, self.track, self.sample_rate = window, track, sample_rate
        self.damaged = False

    def __iter__(self) -> Iterator[Array]:
        # A file may change its rate or layout on the way.
        for form, run in groupby(self._frames_and_gaps(), _form):
            if form is None:
                yield from self._silence(sum(gap for gap in run if isinstance(gap, float)))
            else:
                yield from self._converted(frame for frame in run if not isinstance(frame, float))
        gc.collect(1)  # PyAV's resamplers lie in reference cycles, with megabytes that Python does not count.

    def _silence(self, seconds: float) -> Iterator[Array]:
        samples = round(seconds * self.sample_rate)
        for start in range(0, samples, BLOCK):
            yield np.zeros((min(BLOCK, samples - start), self.track.channels), np.float32)

    def _converted(self, frames: Iterator[av.AudioFrame]) -> Iterator[Array]:
        first = next(frames)
        channels, wanted = first.layout.nb_channels, self.track.channels
        is_planar = channels <= 2  # Most codecs decode so, and it mixes faster. PyAV 14 miscounts eight planes.
        converter = av.AudioResampler("fltp" if is_planar else "flt", first.layout, self.sample_rate)
        mixer = Mixer(self.sample_rate, centre_of(first.layout))
        for gathered in chain(_gathered(chain([first], frames)), [None]):
            for piece in converter.resample(gathered):
                block = piece.to_ndarray().T if is_planar else piece.to_ndarray().reshape(-1, channels)
                yield block if channels == wanted else np.repeat(mixer(block)[:, None], wanted, axis=1)

    def _frames_and_gaps(self) -> Iterator[av.AudioFrame | float]:
        for link in links(self.window):
            self.damaged |= not 0.99 <= wav_fullness(link) <= OUTGROWN
            try:
                with open_container(link) as container:
                    streams = container.streams.audio
                    if len(streams) >= self.track.number and streams[self.track.number - 1].codec_context:
                        yield from self._timed(link, container, streams[self.track.number - 1])
                    else:
                        self.damaged = True
            except av.FFmpegError:
                self.damaged = True

    def _timed(
        self, link: Window, container: InputContainer, stream: av.AudioStream
    ) -> Iterator[av.AudioFrame | float]:
        kind = container.format.name.partition(",")[0]
        due = None if container.start_time is None else container.start_time / av.time_base  # A video may start first.
        clock = Clock(due or 0, may_reset=kind in MAY_RESET)
        followed = _followed(container, kind)
        stated = _stated_end(link, container, stream, kind)
        # A far leap past the stated end is a broken timestamp.
        last_start = stated + (due or 0) + LONGEST_BREAK if stated else np.inf
        seconds, shift, is_timed, index = 0.0, 0.0, kind not in UNTIMED, stream.index
        after_loss = False
        for packet in container.demux(followed or stream):
            if followed:
                moved = clock.follow(packet)
                if packet.stream.index != index:
                    continue
                shift = moved
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                after_loss = True
                self.damaged |= not bytes(packet).startswith(TAGS)  # Joined MP3s have tags between them.
                continue
            for frame in frames:
                length, start = frame.samples / frame.sample_rate, due if (time := frame.time) is None else time + shift
                gap = 0.0 if start is None or due is None or start > last_start else start - due
                if JITTER < gap < MAX_HOURS * 3600 and (is_timed or after_loss):
                    seconds += gap
                    yield gap
                seconds, due, after_loss = seconds + length, None if start is None else start + length, False
                yield frame
        self.damaged |= max(seconds, due or 0, clock.reached) < 0.99 * stated - 0.5


def _followed(container: InputContainer, kind: str) -> list[av.stream.Stream]:
    """The streams whose packets the clock must see, if any."""
    if kind in MAY_RESET:
        return [*container.streams.audio, *container.streams.video]
    return list(container.streams) if kind in STATE_FILE_LENGTH and len(container.streams) > 1 else []


def _stated_end(link: Window, container: InputContainer, stream: av.AudioStream, kind: str) -> float:
    """The time that an intact file reaches, or 0 if its header does not say."""
    if kind in STATE_FILE_LENGTH:
        # Matroska and FLV state no track's length, so FFmpeg has guessed if all have one.
        guessed = kind != "asf" and all(other.duration for other in container.streams)
        return 0 if guessed else (container.duration or 0) / av.time_base
    if (
        stream.duration
        and stream.time_base
        and (kind in STATE_TRACK_LENGTH or (kind == "mp3" and counts_its_frames(link)))
    ):
        return float(stream.duration * stream.time_base)
    return 0


def _form(frame: av.AudioFrame | float) -> tuple[str, str, int] | None:
    return None if isinstance(frame, float) else (frame.format.name, frame.layout.name, frame.sample_rate)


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
