"""The speaker network and the speech and overlap detector on top of it, in NumPy.

Activations are [channels, time]. The detector steps once in two spectra, and the trunk, where most of the work is,
once in four: in the shipped model, every 40 and 80 ms.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from diarkit.algorithms.plda import unit_length
from diarkit.algorithms.spans import moving_sum
from diarkit.algorithms.spectra import Filterbank
from diarkit.arrays import FRAME_RATE, Array, Spans

Weights = Mapping[str, Array]

LEVEL_REACH = 750  # spectra on each side: 15 s in the shipped model
POWER_FLOOR = 1e-6
VARIANCE_FLOOR = 1e-4
SPANS_AT_ONCE = 64
BLOCKS_PER_CHUNK = 160


@dataclass(frozen=True)
class Architecture:
    """What the weights do not tell of a network. Frames are the pipeline's, of 10 ms."""

    features: Filterbank
    trunk_layers: int
    detector_dilations: tuple[int, ...]
    frames_per_step: int  # of the detector
    steps_per_block: int  # over which the speaker features are pooled
    outputs: tuple[str, ...]  # what each of the detector's logits stands for

    def __post_init__(self) -> None:
        bank = self.features
        sizes = (bank.sample_rate, bank.frame_shift, self.frames_per_step, self.steps_per_block)
        if not all(isinstance(size, int) and size > 0 for size in (*sizes, *self.detector_dilations)):
            raise ValueError("sizes are whole numbers from 1")
        if not 0 <= bank.low < bank.high <= bank.sample_rate / 2:
            raise ValueError("the bands lie below the Nyquist frequency")
        if self.frames_per_step * bank.sample_rate != 2 * bank.frame_shift * FRAME_RATE or self.steps_per_block % 2:
            raise ValueError("a step is two spectra, and a block is whole pairs of steps")

    @property
    def frames_per_block(self) -> int:
        return self.frames_per_step * self.steps_per_block

    @property
    def steps_per_chunk(self) -> int:
        return BLOCKS_PER_CHUNK * self.steps_per_block

    @property
    def context(self) -> int:
        """The steps on each side that reach a step's outputs; an even number, so that pairs stay pairs."""
        reach = 3 + 2 * self.trunk_layers + sum(self.detector_dilations)
        return reach + reach % 2


def local_level(power: Array) -> Array:
    """The level of the loud frames near each frame; silence hardly moves it, nor do clicks."""
    root = power.sum(axis=1, dtype=np.float64) ** 0.25
    level = (moving_sum(root**2, LEVEL_REACH) / (moving_sum(root, LEVEL_REACH) + 1e-6)) ** 4
    return (level + 1e-6).astype(np.float32)


def network_input(power: Array, level: Array) -> Array:
    """[spectra, bands] -> [bands, spectra]: log power relative to the level, near zero mean and unit variance."""
    return (np.log(power / level[:, None] + np.float32(POWER_FLOOR)).T + 8) / 3


def convolve(x: Array, weights: Weights, layer: str, dilation: int = 1) -> Array:
    """A convolution with zero padding, as one matrix product. Kernels are [outputs, taps, inputs]."""
    kernel = weights[f"{layer}.weight"]
    outputs, taps, _ = kernel.shape
    if taps > 1:
        shifted = np.empty((3, *x.shape), np.float32)
        shifted[0, :, :dilation] = shifted[2, :, -dilation:] = 0
        shifted[0, :, dilation:], shifted[1], shifted[2, :, :-dilation] = x[:, :-dilation], x, x[:, dilation:]
        x = shifted.reshape(-1, x.shape[1])
    y = kernel.reshape(outputs, -1) @ x
    y += weights[f"{layer}.bias"][:, None]
    return y


def rectified(x: Array, weights: Weights, layer: str, dilation: int = 1) -> Array:
    y = convolve(x, weights, layer, dilation)
    return np.maximum(y, np.zeros(y.shape[1], np.float32), out=y)  # A scalar zero takes a slower loop.


def paired(x: Array) -> Array:
    """Halve the rate by stacking neighbours."""
    return np.concatenate([x[:, 0::2], x[:, 1::2]])


def hidden_layers(spectra: Array, weights: Weights, architecture: Architecture) -> tuple[Array, Array]:
    """The neck, at the detector's rate, and the trunk, at half of it."""
    neck = rectified(paired(rectified(spectra, weights, "stem")), weights, "first_halving")
    neck += rectified(neck, weights, "neck")
    trunk = rectified(paired(neck), weights, "second_halving")
    for index in range(architecture.trunk_layers):
        trunk += rectified(trunk, weights, f"trunk.{index}")
    return neck, trunk


def detector_input(spectra: Array, neck: Array, trunk: Array) -> Array:
    """The trunk has learnt to ignore noise, loudness and second voices, so the detector gets earlier layers too."""
    stacked = np.empty((len(trunk) + len(neck) + 2 * len(spectra), neck.shape[1]), np.float32)
    stacked[: len(trunk), 0::2] = stacked[: len(trunk), 1::2] = trunk
    np.concatenate([neck, paired(spectra)], out=stacked[len(trunk) :])
    return stacked


def frame_layers(spectra: Array, weights: Weights, architecture: Architecture) -> tuple[Array, Array]:
    """Return the speaker features of each pair of steps, and each step's logits."""
    neck, trunk = hidden_layers(spectra, weights, architecture)
    hidden = rectified(detector_input(spectra, neck, trunk), weights, "detector.entry")
    for index, dilation in enumerate(architecture.detector_dilations):
        hidden += rectified(hidden, weights, f"detector.layers.{index}", dilation)
    return rectified(trunk, weights, "widen"), convolve(hidden, weights, "detector.exit")


def _chunks(power: Array, steps: int, weights: Weights, architecture: Architecture) -> Iterator[tuple[Array, Array]]:
    level, chunk, context = local_level(power), architecture.steps_per_chunk, architecture.context
    for start in range(0, steps, chunk):
        first, last = max(start - context, 0), min(start + chunk + context, steps)
        taken = np.arange(2 * first, 2 * last).clip(max=len(power) - 1)
        features, logits = frame_layers(network_input(power[taken], level[taken]), weights, architecture)
        yield features[:, (start - first) // 2 :][:, : chunk // 2], logits[:, start - first :][:, :chunk]


def forward(power: Array, weights: Weights, architecture: Architecture) -> tuple[dict[str, Array], Array]:
    """Run the frame layers once over a recording's mel power.

    Returns each output's [steps] logits by name, and [blocks, 2 * channels] means of the features and their squares.
    """
    block, chunk = architecture.steps_per_block, architecture.steps_per_chunk
    blocks = -(-len(power) // (2 * block))
    outputs = np.empty((len(weights["detector.exit.bias"]), blocks * block), np.float32)
    moments = np.empty((blocks, 2 * len(weights["widen.bias"])), np.float32)
    average = np.full(block // 2, 2 / block, np.float32)
    for index, (features, logits) in enumerate(_chunks(power, blocks * block, weights, architecture)):
        outputs[:, index * chunk :][:, :chunk] = logits
        means = np.concatenate([features, features**2]).reshape(-1, len(average)) @ average
        moments[index * BLOCKS_PER_CHUNK :][:BLOCKS_PER_CHUNK] = means.reshape(moments.shape[1], -1).T
    return dict(zip(architecture.outputs, outputs, strict=True)), moments


def embed(moments: Array, weights: Weights) -> Array:
    """[n, 2 * channels] mean moments -> [n, dimensions] x-vectors of unit length."""
    mean, square = np.split(moments, 2, axis=1)
    pooled = np.concatenate([mean, np.sqrt((square - mean**2).clip(0) + np.float32(VARIANCE_FLOOR))], axis=1)
    return unit_length(np.ascontiguousarray(convolve(pooled.T, weights, "embedding").T))


def embed_spans(moments: Array, spans: Spans, weights: Weights, architecture: Architecture) -> Array:
    """An x-vector for each span of frames, from the blocks that it covers in whole or in part."""
    vectors, block = [], architecture.frames_per_block
    for group in np.split(spans, range(SPANS_AT_ONCE, len(spans), SPANS_AT_ONCE)):
        first, last = group.min() // block, min(-(-group.max() // block), len(moments))
        edges = block * np.arange(first, last + 1)
        shares = np.diff(edges.clip(group[:, :1], group[:, 1:])).astype(np.float32)
        vectors.append(embed(shares / shares.sum(axis=1, keepdims=True).clip(1) @ moments[first:last], weights))
    return np.concatenate(vectors)
