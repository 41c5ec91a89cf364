"""Training stages 7 to 10: the speaker network, the detector, PLDA and its threshold."""

import shutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from diarkit.algorithms import network
from diarkit.algorithms.plda import Backend
from diarkit.algorithms.spectra import analyse
from diarkit.arrays import Array
from diarkit.files.npz import read_arrays, write_arrays
from diarkit.models.parts import NetworkPart, save_part
from diarkit.recipe.step import Task
from diarkit.training.steps.backend import PldaStep, ThresholdStep
from diarkit.training.steps.base import TrainingStep
from diarkit.training.utterances import LEAST_TRIAL_VOICE, augmenter_for, round_of_turns, scene_cast
from diarkit.training.voices import SAMPLES_PER_FRAME

WINDOW, WINDOWS_A_TURN = 5 * network.FRAMES_PER_BLOCK, 6


class DescentStep(TrainingStep):
    """One long job. It alone needs torch, and imports it itself."""

    part = "network"

    def train(self, checkpoint: Path) -> dict[str, Array]:
        raise NotImplementedError

    def work(self) -> Mapping[str, float]:
        return {self.name: 1}

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        import torch

        torch.set_num_threads(1)
        write_arrays(
            output / "weights.npz", self.train(Path(f"{self.round_folder(round_)}.training") / "checkpoint.pt")
        )

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        shutil.copy(jobs[0] / "weights.npz", output)


class SpeakerTraining(DescentStep):
    name, after, reads_settings = "07_speaker_network", ("01_decode",), ("train_network.steps",)

    def train(self, checkpoint: Path) -> dict[str, Array]:
        from diarkit.training.layers import export
        from diarkit.training.speaker_network import train_speaker_network

        voices = list(self.voices.values())
        return export(train_speaker_network(voices, self.noises, self.settings.train_network.steps, checkpoint))


class DetectorTraining(DescentStep):
    name, after, reads_settings = "08_detector", (SpeakerTraining.name,), ("train_network.detector_steps",)

    def train(self, checkpoint: Path) -> dict[str, Array]:
        from diarkit.training.detector import train_detector
        from diarkit.training.layers import export

        weights = read_arrays(self.experiment.folder / SpeakerTraining.name / "weights.npz")
        steps = self.settings.train_network.detector_steps
        detector = train_detector(weights, list(self.voices.values()), self.noises, steps, checkpoint)
        return weights | export(detector, "detector.")


class XvectorStep(TrainingStep):
    part = "network"

    @cached_property
    def weights(self) -> dict[str, Array]:
        return read_arrays(self.experiment.folder / DetectorTraining.name / "weights.npz")

    def moments(self, samples: Array) -> Array:
        return network.listen(analyse(samples, network.FILTERBANK, network.FILTERBANK.power), self.weights)[1]

    def embed(self, pieces: list[Array]) -> Array:
        return network.embed(np.array([self.moments(piece).mean(axis=0) for piece in pieces]), self.weights)


class NetworkPlda(XvectorStep, PldaStep):
    name, after = "09_network_plda", (DetectorTraining.name,)
    centres_blocks = True

    def vectors(self, speakers: Task) -> Iterator[tuple[list[str], Array]]:
        """Within a recording a talker keeps one place and microphone, so here those count as part of the voice."""
        seconds = self.speaker_seconds("training")
        ample = [name for name in sorted(seconds) if seconds[name] >= LEAST_TRIAL_VOICE]
        for name in sorted(set(speakers).intersection(ample)):
            augmenter = augmenter_for(name, self.noises)
            cast = [self.voices[each] for each in scene_cast(name, ample, augmenter.rng)]
            samples = round_of_turns(cast, WINDOWS_A_TURN * WINDOW * SAMPLES_PER_FRAME, augmenter)
            starts = WINDOW * np.arange(len(cast) * WINDOWS_A_TURN)
            vectors = network.embed_spans(
                self.moments(samples), np.column_stack([starts, starts + WINDOW]), self.weights
            )
            yield [f"{voice.name} beside {name}" for voice in cast for _ in range(WINDOWS_A_TURN)], vectors


class NetworkThreshold(XvectorStep, ThresholdStep):
    name, after = "10_network_threshold", (NetworkPlda.name, DetectorTraining.name)

    def save(self, backend: Backend, folder: Path) -> None:
        save_part(folder, NetworkPart(self.weights, backend), network.FILTERBANK)
