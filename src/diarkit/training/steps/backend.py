"""PLDA and its threshold, for either kind of embedding."""

import logging
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np

from diarkit.algorithms.plda import Backend, Plda, Whitening
from diarkit.arrays import Array
from diarkit.files.npz import read_arrays, write_arrays
from diarkit.files.text import write_text
from diarkit.models.parts import flatten
from diarkit.recipe.step import Task
from diarkit.training.calibration import calibrate, equal_error_rate, plot_distributions, score_trials
from diarkit.training.plda import SpeakerSums, fit_whitening, improve_plda
from diarkit.training.steps.base import TrainingStep
from diarkit.training.utterances import scene_cast, trial_pieces
from diarkit.training.voices import RATE

PLDA_ITERATIONS = 10
SCENES_A_VOICE = 2

log = logging.getLogger(__name__)


class PldaStep(TrainingStep):
    centres_blocks = False  # whether each block is one recording, whose mean is removed as it is before VB

    def vectors(self, speakers: Task) -> Iterator[tuple[list[str], Array]]:
        """Yield blocks of utterances' speakers and embeddings."""
        raise NotImplementedError

    def speaker_factors(self, dimension: int) -> int:
        return dimension

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        for index, (speakers, vectors) in enumerate(self.vectors(task)):
            write_arrays(output / f"{index}.npz", {"speakers": speakers, "vectors": vectors})

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        files = [file for job in jobs for file in sorted(job.glob("*.npz"))]
        names = np.unique(np.concatenate([read_arrays(file)["speakers"] for file in files]))
        dimension = read_arrays(files[0])["vectors"].shape[1]

        def sums(whitening: Whitening | None) -> SpeakerSums:
            total = SpeakerSums.empty(len(names), dimension)
            for block in map(read_arrays, files):
                vectors = whitening(block["vectors"]) if whitening else block["vectors"]
                if whitening and self.centres_blocks:
                    vectors -= vectors.mean(axis=0)
                total.add(vectors, np.searchsorted(names, block["speakers"]))
            return total

        whitening = fit_whitening(sums(None))
        *_, (plda, likelihood) = islice(improve_plda(sums(whitening), self.speaker_factors(dimension)), PLDA_ITERATIONS)
        log.info("%s: %d speakers, log-likelihood %.2f a vector", self.name, len(names), likelihood)
        write_arrays(output / "whitening.npz", flatten(whitening))
        write_arrays(output / "plda.npz", flatten(plda))


class ThresholdStep(TrainingStep):
    """Scores held-out voices against each other in simulated scenes, and so finishes a part of the model.

    `after[0]` is the PLDA stage.
    """

    beside = ("model",)

    def embed(self, pieces: list[Array]) -> Array:
        raise NotImplementedError

    def save(self, backend: Backend, folder: Path) -> None:
        raise NotImplementedError

    def work(self) -> Mapping[str, float]:
        return dict.fromkeys(self.speaker_seconds("held_out"), 1.0)

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        everyone = sorted(self.speaker_seconds("held_out"))
        vectors, seconds = [], []
        for name in task:
            rng = np.random.default_rng(everyone.index(name))
            for scene in range(SCENES_A_VOICE):
                pieces = trial_pieces(
                    [self.voices[each] for each in scene_cast(name, everyone, rng)], self.noises, f"{name} {scene}"
                )
                vectors.append(self.embed(pieces))
                seconds.append([len(piece) / RATE for piece in pieces])
        write_arrays(output / "scenes.npz", {"vectors": vectors, "seconds": seconds})

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        whitening = self.load(Whitening, f"{self.after[0]}/whitening.npz")
        plda = self.load(Plda, f"{self.after[0]}/plda.npz")
        scenes = [read_arrays(job / "scenes.npz") for job in jobs]
        vectors, seconds = (np.concatenate([part[name] for part in scenes]) for name in ("vectors", "seconds"))
        trials = score_trials(plda, plda.project(whitening(vectors)), seconds)
        calibration = calibrate(trials)
        self.save(Backend(whitening, plda, calibration), output / "model" / self.part)
        raw, calibrated = (
            100 * equal_error_rate(each, trials.same) for each in (trials.scores, calibration(*trials[:3]))
        )
        summary = (
            f"equal error rate on {len(trials.same)} held-out pairs: {raw:.1f} % raw, {calibrated:.1f} % calibrated"
        )
        log.info("%s: %s", self.name, summary)
        write_text(output / "summary.txt", summary + "\n")
        if find_spec("matplotlib"):
            plot_distributions(trials, calibration, output / "scores.png")
        else:
            log.info("%s: install the `plot` extra to get a plot of the scores too", self.name)
