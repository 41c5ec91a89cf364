"""Stage 1: decode the recording once, block by block, into the features that the chosen methods need."""

import numpy as np

from diarkit.algorithms import network
from diarkit.algorithms.spectra import Framer
from diarkit.arrays import FRAME_RATE, Array, keep_freed_memory
from diarkit.errors import AudioError
from diarkit.formats.audio import Resampler, open_audio
from diarkit.pipeline.model import Model
from diarkit.pipeline.progress import decoding
from diarkit.pipeline.settings import Settings
from diarkit.pipeline.stages import Products


class Listener:
    """Gathers the features of one channel."""

    def __init__(self, sample_rate: int, settings: Settings, model: Model) -> None:
        self.weights = model.network.weights if settings.uses_network else {}
        self.paths: dict[str, tuple[Resampler, Framer]] = {}
        for name, wanted, bank, transform in (
            ("mfcc", settings.uses_mfcc, model.mfcc, model.mfcc.cepstrum),
            ("power", settings.uses_network, network.FILTERBANK, network.FILTERBANK.power),
        ):
            if wanted:
                self.paths[name] = Resampler(sample_rate, bank.sample_rate), Framer(bank, transform)

    def hear(self, samples: Array | None) -> None:
        for resampler, framer in self.paths.values():
            framer.push(resampler(samples))

    def finish(self) -> dict[str, Array]:
        self.hear(None)
        features = {name: framer.finish() for name, (_, framer) in self.paths.items()}
        if "power" in features:
            features["activity"], features["moments"] = network.listen(features.pop("power"), self.weights)
        return features


def run(recording: Products, settings: Settings, model: Model) -> Products:
    keep_freed_memory()
    apart = settings.audio.speaker_per_channel
    with open_audio(recording["audio"], settings.audio.track) as audio:
        if apart and audio.channels == 1:
            raise AudioError(f"{audio.name}: has one channel, so its speakers cannot be told apart by channel")
        blocks = (
            audio.blocks() if apart else (block[:, None] for block in audio.mono_blocks(settings.audio.channel or None))
        )
        listeners = [Listener(audio.sample_rate, settings, model) for _ in range(audio.channels if apart else 1)]
        samples = 0
        for block in decoding(blocks, audio):
            samples += len(block)
            for listener, channel in zip(listeners, block.T, strict=True):
                listener.hear(channel)
    channels = [listener.finish() for listener in listeners]
    length = {"frames": samples * FRAME_RATE // audio.sample_rate}
    if not apart:
        return length | channels[0]
    features = {"energy": np.column_stack([channel["mfcc"][:, 0] for channel in channels])}
    if settings.uses_network:
        features["activity"] = np.column_stack([channel["activity"][:, 0] for channel in channels])
    return length | features
