"""The one audio reader: any container and codec in, blocks of float samples out."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import av
import numpy as np

from diarkit.arrays import Array
from diarkit.errors import AudioError
from diarkit.formats.decoding import BLOCK, decode, stated_seconds, wav_fullness
from diarkit.formats.sources import Source
from diarkit.limits import MAX_CHANNELS, MAX_HOURS, MAX_RATE, MIN_RATE

NO_PLAYLISTS = {"protocol_whitelist": "none"}  # They would make the library open other files and addresses.
WAV_OPTIONS = {"max_size": str(2 * BLOCK), "max_probe_packets": "1"}  # Big packets save calls, but are slow to probe.
# Before version 19, PyAV fails on a tag that is not UTF-8 unless told otherwise.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
ECHO_SAMPLES = 4096
LARGEST_SAMPLE = 1e12  # Floats may be scaled like 32-bit integers, but their power must not overflow.


@dataclass(frozen=True)
class Audio:
    """A recording as it is decoded: blocks of [samples, channels], full scale being 1."""

    name: str
    sample_rate: int
    channels: int
    raw_blocks: Iterable[Array]
    stated_seconds: float | None = None

    def __post_init__(self) -> None:
        if not MIN_RATE <= self.sample_rate <= MAX_RATE:
            raise AudioError(f"{self.name}: {self.sample_rate} Hz is outside the limits, {MIN_RATE} to {MAX_RATE}")
        if not 1 <= self.channels <= MAX_CHANNELS:
            raise AudioError(f"{self.name}: {self.channels} channels are outside the limits, 1 to {MAX_CHANNELS}")
        self._check_length(self.stated_seconds or 0)

    def _check_length(self, seconds: float) -> None:
        if seconds > MAX_HOURS * 3600:
            raise AudioError(f"{self.name}: longer than the limit of {MAX_HOURS} hours")

    def blocks(self) -> Iterator[Array]:
        seen = 0
        for block in self.raw_blocks:
            if not np.abs(block).max(initial=0) < LARGEST_SAMPLE:
                raise AudioError(f"{self.name}: holds samples that are NaN, infinite or too large to be sound")
            seen += len(block)
            self._check_length(seen / self.sample_rate)
            yield block
        if not seen:
            raise AudioError(f"{self.name}: holds no samples")

    def mono_blocks(self, channel: int | None = None) -> Iterator[Array]:
        """Mix the channels, or pick one, counted from 1."""
        if channel is not None and channel > self.channels:
            raise AudioError(f"{self.name}: has no channel {channel}, only {self.channels}")
        if channel is None and self.channels > 1:
            return map(_mixed, self.blocks())
        return (block[:, (channel or 1) - 1] for block in self.blocks())


def _mixed(block: Array) -> Array:
    """The channels' mean, unless they cancel, as they do when one is wired the wrong way round or lags behind."""
    channels = block.shape[1]
    mean, samples = block @ np.full(channels, 1 / channels, np.float32), block.ravel()
    if channels**2 * (mean @ mean) < 0.1 * (samples @ samples) or (channels == 2 and _is_echo(block)):
        return block[:, np.square(block).sum(axis=0).argmax()]
    return mean


def _is_echo(pair: Array) -> bool:
    """Whether one channel is a late copy of the other. Their mean would give all voices the same notches."""
    piece = pair[max(np.abs(pair[::16, 0]).argmax() * 16 - ECHO_SAMPLES // 2, 0) :][:ECHO_SAMPLES].T.astype(np.float64)
    left, right = np.fft.rfft(piece - piece.mean(axis=1, keepdims=True), ECHO_SAMPLES)
    likeness = np.abs(np.fft.irfft(left * right.conj()))
    # 0.9 of the mean energy also means that neither channel is much the quieter, as bleed would be.
    return bool(likeness.argmax() > 0 and likeness.max() > 0.9 * piece.shape[1] * piece.var(axis=1).mean())


class Resampler:
    """Change the rate of one channel, block by block; `None` flushes."""

    def __init__(self, old_rate: int, new_rate: int) -> None:
        self.old_rate, self.new_rate = old_rate, new_rate
        self.converter = av.AudioResampler(format="flt", layout="mono", rate=new_rate)

    def __call__(self, samples: Array | None) -> Array:
        frame = None
        if samples is not None:
            if self.old_rate == self.new_rate or not len(samples):
                return samples
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples)[None], format="flt", layout="mono")
            frame.sample_rate = self.old_rate
        pieces = [piece.to_ndarray()[0] for piece in self.converter.resample(frame)]
        return np.concatenate([np.zeros(0, np.float32), *pieces])


def resample(samples: Array, old_rate: int, new_rate: int) -> Array:
    resampler = Resampler(old_rate, new_rate)
    return np.concatenate([resampler(samples), resampler(None)])


def from_samples(samples: Array, sample_rate: int) -> Audio:
    """Wrap an array of [samples], [samples, channels] or [channels, samples]."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf" or not samples.size:
        raise AudioError(f"samples: expected numbers in one or two dimensions, not {samples.dtype}{samples.shape}")
    table = np.atleast_2d(samples)
    table = table.T if len(table) < table.shape[1] else table
    # A list of Python's integers comes as int64, but holds 16-bit values.
    scale = np.float32(1 if samples.dtype.kind == "f" else 2.0 ** (1 - 8 * (samples.itemsize % 8 or 2)))
    blocks = (table[start : start + BLOCK].astype(np.float32) * scale for start in range(0, len(table), BLOCK))
    return Audio("samples", sample_rate, table.shape[1], blocks, len(table) / max(sample_rate, 1))


@contextmanager
def open_audio(source: Source | Audio) -> Iterator[Audio]:
    if isinstance(source, Audio):
        yield source
        return
    with ExitStack() as stack:
        try:
            file = stack.enter_context(_open_bytes(source))
        except OSError as error:
            raise AudioError(f"{source}: {error.strerror}") from None
        if not file.read(1):
            raise AudioError(f"{source}: is empty")
        fullness = wav_fullness(file)
        outgrown = fullness > 1.01  # as when a recorder dies before it has brought the header up to date
        file.seek(0)
        is_wav = file.read(12)[8:] == b"WAVE"  # PyAV warns of options that the format does not take.
        options = NO_PLAYLISTS | (WAV_OPTIONS | {"ignore_length": str(int(outgrown))} if is_wav else {})
        file.seek(0)
        try:
            container = av.open(file, "r", container_options=options, **ANY_TAGS)
        except (av.FFmpegError, OSError):
            raise AudioError(f"{source}: not audio in a known format") from None
        with container:
            if not container.streams.audio or container.streams.audio[0].codec_context is None:
                raise AudioError(f"{source}: has no audio track")
            codec = container.streams.audio[0].codec_context
            blocks = decode(container, str(source), damaged=outgrown or fullness < 0.99)
            yield Audio(str(source), codec.sample_rate, codec.channels, blocks, stated_seconds(container))


def read_mono(source: Source, sample_rate: int, channel: int | None = None) -> Array:
    """A whole recording in memory."""
    with open_audio(source) as audio:
        return resample(np.concatenate(list(audio.mono_blocks(channel))), audio.sample_rate, sample_rate)


def count_seconds(source: Source) -> float:
    """The true length, which headers get wrong."""
    with open_audio(source) as audio:
        return sum(map(len, audio.blocks())) / audio.sample_rate


@contextmanager
def _open_bytes(source: Source) -> Iterator[IO[bytes]]:
    if isinstance(source, Path) and source.is_file():
        with source.open("rb") as file:
            yield file
        return
    # Streams are spooled, since mp4 needs seeking and a command's status comes only at its end.
    with tempfile.TemporaryFile() as spool:
        if isinstance(source, Path):
            with source.open("rb") as stream:
                shutil.copyfileobj(stream, spool)
        elif source.command is None:
            shutil.copyfileobj(sys.stdin.buffer, spool)
        else:
            shell = ["bash", "-o", "pipefail", "-c", source.command]
            done = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=spool, stderr=subprocess.PIPE)
            if done.returncode:
                last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise AudioError(f"{source}: failed with status {done.returncode}. {last_words}".strip())
        spool.seek(0)
        yield spool
