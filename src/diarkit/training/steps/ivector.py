"""Training stages 2 to 6: augmented MFCCs, the UBM, T, PLDA and its threshold."""

import logging
import math
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from diarkit.algorithms.gmm import Gmm, with_deltas
from diarkit.algorithms.ivector import SEGMENTS_PER_BLOCK, Extractor, baum_welch
from diarkit.algorithms.plda import Backend
from diarkit.algorithms.spectra import analyse
from diarkit.arrays import FRAME_RATE, Array
from diarkit.audio.reader import resample
from diarkit.files.npz import write_arrays
from diarkit.files.text import write_text
from diarkit.kaldi import archive
from diarkit.kaldi.datadir import format_table
from diarkit.models.parts import IvectorPart, flatten, mfcc_of, save_part
from diarkit.recipe.indexes import merge_indexes
from diarkit.recipe.step import Task
from diarkit.training import total_variability, ubm
from diarkit.training.steps.backend import PldaStep, ThresholdStep
from diarkit.training.steps.base import TrainingStep, summed
from diarkit.training.utterances import utterances
from diarkit.training.voices import RATE

UBM_FRAMES_A_GAUSSIAN = 3000

log = logging.getLogger(__name__)


class IvectorStep(TrainingStep):
    part = "ivector"

    def features_of(self, samples: Array) -> Array:
        mfcc = mfcc_of(self.settings)
        cepstra = analyse(resample(samples, RATE, mfcc.sample_rate), mfcc, mfcc.cepstrum)
        return with_deltas(cepstra, float(cepstra[:, 0].mean()), np.arange(len(cepstra)))

    def stored_features(self, voices: Task) -> Iterator[tuple[str, Array]]:
        """Yield each utterance's speaker and frames. Keys are `<voice>_<warp>-<number>`."""
        wanted = set(voices)
        for key, location in archive.read_index(self.experiment.folder / Features.name / "feats.scp").items():
            if key.rpartition("_")[0] in wanted:
                yield key.rpartition("-")[0], location.load()

    def stored_blocks(self, voices: Task) -> Iterator[tuple[list[str], Array, Array]]:
        """Yield the speakers, the frames end to end, and the lengths of a block of utterances."""
        stored = self.stored_features(voices)
        while block := list(islice(stored, 4 * SEGMENTS_PER_BLOCK)):
            speakers, features = zip(*block, strict=True)
            yield list(speakers), np.concatenate(features), np.array([len(frames) for frames in features])

    @cached_property
    def extractor(self) -> Extractor:
        return self.load(Extractor, f"{TotalVariability.name}/extractor.npz")


class Features(IvectorStep):
    name, after, reads_settings, keeps_jobs = "02_features", ("01_decode",), ("mfcc",), True

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        offsets = {}
        with (output / "feats.ark").open("wb") as ark:
            for name in task:
                for number, (speaker, samples) in enumerate(utterances(self.voices[name], self.noises)):
                    key = f"{speaker}-{number:05d}"
                    offsets[key] = archive.append(ark, key, self.features_of(samples))
        write_text(output / "feats.offsets", format_table(offsets))

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        merge_indexes(jobs, output)


class Ubm(IvectorStep):
    name, after = "03_ubm", (Features.name,)
    reads_settings = ("train_ivector.gaussians", "train_ivector.ubm_iterations")

    def rounds(self) -> int:
        doublings = math.ceil(math.log2(self.settings.train_ivector.gaussians))
        return 2 * doublings - 1 + self.settings.train_ivector.ubm_iterations

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        if round_:
            model = self.load(Gmm, str(self.round_folder(round_ - 1) / "ubm.npz"))
        else:
            model = ubm.single_gaussian(2 * self.settings.mfcc.cepstra)
        all_frames = 2 * FRAME_RATE * sum(self.speaker_seconds("training").values())
        stride = math.ceil(all_frames / (UBM_FRAMES_A_GAUSSIAN * max(len(model.weights), 64)))
        sample = (frames[::stride] for _, frames, _ in self.stored_blocks(task))
        write_arrays(output / "statistics.npz", ubm.accumulate(model, sample))

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        statistics = summed(job / "statistics.npz" for job in jobs)
        log.info("%s: log-likelihood %.3f a frame", self.name, statistics["likelihood"] / statistics["frames"])
        model = ubm.maximise(statistics)
        if round_ % 2 == 0:
            model = ubm.grow(model, self.settings.train_ivector.gaussians, np.random.default_rng(round_))
        write_arrays(output / "ubm.npz", flatten(model))


class TotalVariability(IvectorStep):
    name, after = "04_total_variability", (Features.name, Ubm.name)
    reads_settings = ("train_ivector.factors",)

    def rounds(self) -> int:
        return self.settings.train_ivector.iterations

    def before(self, round_: int) -> Extractor:
        if round_:
            return self.load(Extractor, str(self.round_folder(round_ - 1) / "extractor.npz"))
        model = self.load(Gmm, f"{Ubm.name}/ubm.npz")
        model = Gmm(*(array.astype(np.float32) for array in flatten(model).values()))
        shape = (len(model.weights), model.means.shape[1], self.settings.train_ivector.factors)
        return Extractor(model, total_variability.random_loadings(shape, np.random.default_rng(0)))

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        extractor = self.before(round_)
        blocks = (each for _, *block in self.stored_blocks(task) for each in baum_welch(extractor.ubm, *block))
        write_arrays(output / "statistics.npz", total_variability.accumulate(extractor, blocks))

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        extractor, statistics = self.before(round_), summed(job / "statistics.npz" for job in jobs)
        log.info("%s: gain over the UBM %.3f a frame", self.name, statistics["likelihood"] / statistics["frames"])
        improved = Extractor(extractor.ubm, total_variability.maximise(extractor, statistics))
        write_arrays(output / "extractor.npz", flatten(improved))


class IvectorPlda(IvectorStep, PldaStep):
    name, after = "05_ivector_plda", (Features.name, TotalVariability.name)
    reads_settings = ("train_ivector.speaker_factors",)

    def speaker_factors(self, dimension: int) -> int:
        return self.settings.train_ivector.speaker_factors

    def vectors(self, speakers: Task) -> Iterator[tuple[list[str], Array]]:
        for names, frames, sizes in self.stored_blocks(speakers):
            yield names, self.extractor.ivectors(*self.extractor.statistics(frames, sizes))


class IvectorThreshold(ThresholdStep, IvectorStep):
    name, after = "06_ivector_threshold", (IvectorPlda.name, TotalVariability.name, "01_decode")

    def embed(self, pieces: list[Array]) -> Array:
        features = [self.features_of(piece) for piece in pieces]
        sizes = np.array([len(frames) for frames in features])
        return self.extractor.ivectors(*self.extractor.statistics(np.concatenate(features), sizes))

    def save(self, backend: Backend, folder: Path) -> None:
        save_part(folder, IvectorPart(self.extractor, backend), mfcc_of(self.settings))
