"""Mel spectra and MFCCs as Kaldi defines them, with no dither and `--snip-edges=false`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diarkit.arrays import Array

INT16_SCALE = 32768
LOG_FLOOR = np.finfo(np.float32).eps
PREEMPHASIS = 0.97
LIFTER = 22
SPEECH_LEVEL = 0.05  # RMS, of full scale
BANDS_PER_GROUP = 16
FRAMES_PER_BLOCK = 250  # small enough for the cache


def mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.divide(hertz, 700))


@dataclass(frozen=True)
class Filterbank:
    sample_rate: int
    frame_length: int
    frame_shift: int
    bands: int
    low: float
    high: float

    @cached_property
    def fft_size(self) -> int:
        return 1 << (self.frame_length - 1).bit_length()

    @cached_property
    def window(self) -> Array:
        return (np.hanning(self.frame_length) ** 0.85).astype(np.float32)

    @cached_property
    def triangles(self) -> list[tuple[slice, Array]]:
        """The mel filters in groups, each with the bins that it covers: as one matrix they are mostly zeros."""
        corners = np.linspace(mel(self.low), mel(self.high), self.bands + 2)
        bins = mel(np.fft.rfftfreq(self.fft_size, 1 / self.sample_rate))
        filters = (1 - abs(bins[:, None] - corners[1:-1]) / (corners[1] - corners[0])).clip(0)
        groups = []
        for group in np.split(filters, range(BANDS_PER_GROUP, self.bands, BANDS_PER_GROUP), axis=1):
            covered = np.flatnonzero(group.any(axis=1))
            own = slice(covered.min(initial=len(bins)), covered.max(initial=0) + 1)
            groups.append((own, (group[own] * self.fft_size**2).astype(np.float32)))
        return groups

    def power(self, frames: Array) -> Array:
        """[frames, samples] with zero mean -> [frames, bands]."""
        # All frames in one pass: what a frame's first sample gets from the frame before, the window takes away.
        emphasised = np.roll(frames, 1)
        emphasised *= -PREEMPHASIS
        emphasised += frames
        padded = np.zeros((len(frames), self.fft_size), np.float32)
        np.multiply(emphasised, self.window, out=padded[:, : self.frame_length])
        # A float32 scale, which only `norm` gives, keeps NumPy on its single-precision transform.
        spectrum = np.fft.rfft(padded, norm="forward")
        power = spectrum.real**2
        power += spectrum.imag**2
        return np.hstack([power[:, bins] @ part for bins, part in self.triangles])


@dataclass(frozen=True)
class Mfcc(Filterbank):
    cepstra: int

    @cached_property
    def liftered_dct(self) -> Array:
        order = np.arange(self.cepstra)
        dct = np.sqrt(2 / self.bands) * np.cos(np.pi / self.bands * np.outer(np.arange(self.bands) + 0.5, order))
        return (dct * (1 + LIFTER / 2 * np.sin(np.pi * order / LIFTER))).astype(np.float32)

    def cepstrum(self, frames: Array) -> Array:
        """[frames, samples] with zero mean -> [frames, cepstra], with the log energy in column 0."""
        features = np.log(np.maximum(self.power(frames), LOG_FLOOR)) @ self.liftered_dct
        features[:, 0] = np.log(np.maximum(np.einsum("ij,ij->i", frames, frames), LOG_FLOOR))
        return features


class Framer:
    """Apply `transform` to the frames of a signal that arrives in pieces.

    Blocks are counted from the signal's start, so the result does not depend on the pieces' sizes.
    """

    def __init__(self, bank: Filterbank, transform: Callable[[Array], Array]) -> None:
        self.length, self.shift, self.transform = bank.frame_length, bank.frame_shift, transform
        self.waiting = np.zeros(0, np.float32)
        self.seen = self.done = 0
        self.rows = bytearray()  # It grows in place, where joining blocks would need twice the memory.

    def push(self, samples: Array) -> None:
        self.waiting = np.concatenate([self.waiting, samples * np.float32(INT16_SCALE)])
        self.seen += len(samples)
        while len(self.waiting) >= FRAMES_PER_BLOCK * self.shift + 2 * self.length:
            self._consume(FRAMES_PER_BLOCK, mirrored_end=0)

    def finish(self) -> Array:
        total = (self.seen + self.shift // 2) // self.shift
        if total == 0:
            return self.transform(np.zeros((0, self.length), np.float32))
        self._consume(total - self.done, mirrored_end=self.length)
        return np.frombuffer(self.rows, np.float32).reshape(total, -1)

    def _consume(self, count: int, mirrored_end: int) -> None:
        mirrored_start = 0 if self.done else self.length // 2 - self.shift // 2
        if mirrored_start or mirrored_end:
            self.waiting = np.pad(self.waiting, (mirrored_start, mirrored_end), mode="symmetric")
        frames = sliding_window_view(self.waiting, self.length)[:: self.shift][:count]
        means = np.einsum("ij->i", frames) / self.length  # three times as quick as `mean`
        self.rows += self.transform(frames - means[:, None]).tobytes()
        self.waiting = self.waiting[count * self.shift :]
        self.done += count


def analyse(samples: Array, bank: Filterbank, transform: Callable[[Array], Array]) -> Array:
    """Frame and transform a signal that is all in memory."""
    framer = Framer(bank, transform)
    framer.push(samples)
    return framer.finish()


def log_filter_banks(samples: Array, bank: Filterbank, as_integers: bool) -> Array:
    """Kaldi's, of the samples at a usual level, so that the floor does not depend on the recording's gain."""
    levelled = samples * np.float32(SPEECH_LEVEL / max(samples.std(dtype=np.float64), 1e-12))
    power = analyse(levelled, bank, bank.power)
    return np.log(np.maximum(power if as_integers else power / np.float32(INT16_SCALE**2), LOG_FLOOR))
