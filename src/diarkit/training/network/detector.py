"""Training of the speech and overlap detector, on simulated conversations, over the finished speaker network."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from diarkit.algorithms import network, spans
from diarkit.arrays import Array
from diarkit.training.network.descent import descend
from diarkit.training.network.layers import Detector
from diarkit.training.network.shape import ARCHITECTURE
from diarkit.training.network.speaker_network import spectra_of
from diarkit.training.simulation.augment import Augmenter, equaliser, filtered, gain, rms
from diarkit.training.simulation.conversation import Style, simulate
from diarkit.training.simulation.music import compose
from diarkit.training.voices import RATE, SAMPLES_PER_FRAME, Voice

SECONDS = 8
SAMPLES_PER_STEP = ARCHITECTURE.frames_per_step * SAMPLES_PER_FRAME
FRESH, BATCH, MEMORY = 4, 24, 400  # Each step makes a few scenes, and learns from more of the last steps' scenes.
LEAST_CLARITY = 28  # dB; in noisier clips, energy does not tell where the speech is
NO_SPEECH_SHARE = 0.3
LEAST_SPEAKERS = {"speech": 1, "overlap": 2}  # at which each output should be on


def other_sound(augmenter: Augmenter) -> Array:
    """Music or noise at unit level, in more variety than the speaker network needs."""
    rng, size = augmenter.rng, SECONDS * RATE
    if rng.random() < 0.4:
        sound = compose(size, rng)
    else:
        speed = rng.choice([0.6, 0.8, 1, 1, 1.25, 1.5, 2])
        sound = filtered(augmenter.noise(int(size * speed) + 2), equaliser(7, rng), speed=speed)[:size]
    return sound / rms(sound)


def scene(voices: Sequence[Voice], augmenter: Augmenter) -> tuple[Array, Array]:
    """The network's input, and how many people speak in each of its steps."""
    rng, size, steps = augmenter.rng, SECONDS * RATE, SECONDS * RATE // SAMPLES_PER_STEP
    if rng.random() < NO_SPEECH_SHARE:
        sound = other_sound(augmenter) + other_sound(augmenter) * gain(-rng.uniform(0, 40))
        return spectra_of(augmenter.record(sound / rms(sound), lowest_snr=10), rng), np.zeros(steps)
    style = Style(rng.uniform(1, 3), rng.choice([0.3, 0.7, 2]), interruption=0.4, backchannel=0.4)
    cast = [voices[index] for index in rng.choice(len(voices), rng.choice([1, 2, 2, 2, 3]), replace=False)]
    samples, speech = simulate(cast, SECONDS, style, augmenter, warp=True)
    if rng.random() < 0.3:  # A noise that comes and goes, as loud as speech may be.
        start = rng.integers(size)
        burst = samples[start : start + int(RATE * rng.uniform(0.3, 3))]
        burst += (augmenter.noise(max(len(burst), RATE))[: len(burst)] * np.hanning(len(burst))) * gain(
            -rng.uniform(0, 25)
        )
    if rng.random() < 0.2:  # Speech over music is speech.
        samples += other_sound(augmenter) * gain(-rng.uniform(8, 25))
    active = sum(spans.to_mask((own + SAMPLES_PER_STEP // 2) // SAMPLES_PER_STEP, steps) for own in speech)
    return spectra_of(augmenter.record(samples, lowest_snr=6), rng), np.asarray(active)


def train_detector(
    weights: network.Weights, voices: Sequence[Voice], noises: Sequence[Array], steps: int, checkpoint: Path
) -> Detector:
    clear = [Voice(voice.name, [clip for clip in voice.clips if clip.clarity >= LEAST_CLARITY]) for voice in voices]
    clear = [voice for voice in clear if voice.clips]
    cast = clear if len(clear) >= len(voices) / 4 else voices
    torch.manual_seed(0)
    detector = Detector()

    @lru_cache(3 * FRESH * MEMORY)
    def example(seed: int) -> tuple[Array, Array]:
        spectra, active = scene(cast, Augmenter(noises, np.random.default_rng(seed)))
        stacked = network.detector_input(spectra, *network.hidden_layers(spectra, weights, ARCHITECTURE))
        return stacked.astype(np.float16), np.stack([active >= LEAST_SPEAKERS[name] for name in ARCHITECTURE.outputs])

    def loss_at(step: int) -> Tensor:
        made = BATCH + FRESH * step
        earlier = np.random.default_rng(step).integers(max(0, made - FRESH * MEMORY), made, BATCH - FRESH)
        examples = [example(seed) for seed in [*range(made, made + FRESH), *earlier.tolist()]]
        stacked, targets = (torch.from_numpy(np.stack(part)).float() for part in zip(*examples, strict=True))
        return functional.binary_cross_entropy_with_logits(detector(stacked), targets)

    descend(detector, loss_at, steps, checkpoint)
    return detector
