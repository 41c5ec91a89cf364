"""The shape of the network that we train. A finished model carries its own, in model.json."""

from diarkit.algorithms.network import Architecture
from diarkit.algorithms.spectra import Filterbank
from diarkit.training.voices import RATE

ARCHITECTURE = Architecture(
    features=Filterbank(sample_rate=RATE, frame_length=512, frame_shift=320, bands=64, low=20, high=7600),
    trunk_layers=3,
    detector_dilations=(1, 2, 4, 8),
    frames_per_step=4,
    steps_per_block=6,
    outputs=("speech", "overlap"),
)
