"""Training stages 0 and 1: check the corpus, and decode it once."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from diarkit.arrays import Array
from diarkit.audio.folders import name_sources
from diarkit.audio.reader import read_mono
from diarkit.audio.sources import Source, to_id
from diarkit.errors import AudioError, DiarkitError
from diarkit.files.text import read_text, write_text
from diarkit.kaldi.datadir import DataDir, format_table, parse_source, read_data_dir, read_table, write_data_dir
from diarkit.recipe.audio_keys import audio_keys, file_keys, format_durations, read_anchored, read_durations
from diarkit.recipe.stamps import key_of
from diarkit.recipe.step import Task
from diarkit.training.steps.base import TrainingStep
from diarkit.training.utterances import LEAST_TRIAL_VOICE, held_out
from diarkit.training.voices import RATE, cut_clips, gather_voices, noise_clip, store_clips, stored_clips

LEAST_SPEAKERS = 20
SECONDS_A_GAUSSIAN = 5
SECONDS_FOR_THE_NETWORK = 600
NOISE = "noise: "  # It marks noise among the recordings, whose ids hold no spaces.

log = logging.getLogger(__name__)


class Prepare(TrainingStep):
    name = "00_prepare"

    @property
    def data_folder(self) -> Path:
        return Path(str(self.experiment.request.train))

    def work(self) -> Mapping[str, float]:
        return {}

    def noise_sources(self) -> dict[str, Source]:
        if not self.experiment.request.noise:
            return {}
        folder = Path(self.experiment.request.noise)
        return read_anchored(folder).sources if (folder / "wav.scp").exists() else name_sources([folder])

    def inputs(self) -> dict[str, Any]:
        if self.settings.train_network.enabled and not find_spec("torch"):
            raise DiarkitError(
                "the network needs torch: install the `train` extra, or --set train_network.enabled=false"
            )
        tables = file_keys(self.data_folder / name for name in ("wav.scp", "segments", "utt2spk"))
        return {**tables, "noise": key_of(audio_keys(self.noise_sources()))}

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        data = read_anchored(self.data_folder)
        if unlabelled := data.unlabelled():
            raise DiarkitError(f"{self.data_folder / 'utt2spk'}: gives no speaker for '{unlabelled[0]}'")
        if unheard := sorted({segment.recording for segment in data.utterances().values()} - data.sources.keys()):
            raise DiarkitError(f"{self.data_folder / 'wav.scp'}: lacks '{unheard[0]}', which segments names")
        write_data_dir(output, data)
        write_text(output / "reco2dur", format_durations(data.sources, self.data_folder / "reco2dur"))
        write_text(output / "noise.scp", format_table(self.noise_sources()))


class Decode(TrainingStep):
    name, keeps_jobs = "01_decode", True

    @property
    def prepared(self) -> Path:
        return self.experiment.folder / Prepare.name

    @cached_property
    def data(self) -> DataDir:
        return read_data_dir(self.prepared)

    @cached_property
    def sources(self) -> dict[str, Source]:
        noises = read_table(self.prepared / "noise.scp", parse_source)
        return self.data.sources | {NOISE + key: source for key, source in noises.items()}

    def inputs(self) -> dict[str, Any]:
        tables = file_keys(self.prepared / name for name in ("segments", "utt2spk"))
        return {
            "the tables": tables,
            "the audio": key_of(audio_keys(self.sources)),
            "the least data": self.least_data(),
        }

    def job_inputs(self, inputs: dict[str, Any], task: Task) -> object:
        return [inputs["the tables"], audio_keys({key: self.sources[key] for key in task})]

    def work(self) -> Mapping[str, float]:
        return read_durations(self.prepared, self.sources)

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        failures = {}

        def decoded(recordings: Iterable[str]) -> Iterator[tuple[str, Array]]:
            for recording in recordings:
                try:
                    yield recording, read_mono(self.sources[recording], RATE)
                except AudioError as error:
                    failures[to_id(recording)] = " ".join(str(error).splitlines())

        speech = decoded(key for key in task if not key.startswith(NOISE))
        noise = decoded(key for key in task if key.startswith(NOISE))
        store_clips(output / "speech", cut_clips(self.data, speech))
        store_clips(output / "noise", ((key, noise_clip(key, samples)) for key, samples in noise))
        if failures:
            write_text(output / "failed", format_table(failures))

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        if failures := "".join(read_text(table) for job in jobs for table in job.glob("failed")):
            write_text(output / "failed", failures)
            log.warning("%s: lists unreadable recordings; training goes on without them", self.folder / "failed")
        voices = gather_voices(clip for job in jobs for clip in stored_clips(job / "speech"))
        self.check_amount([voice.seconds for voice in voices])
        reserved = {voice.name for voice in held_out(voices)}
        for table, is_reserved in (("training", False), ("held_out", True)):
            seconds = {
                voice.name: f"{voice.seconds:.2f}" for voice in voices if (voice.name in reserved) == is_reserved
            }
            write_text(output / table, format_table(seconds))

    def least_data(self) -> list[int]:
        """The speakers and the seconds that these settings need."""
        ivector, network = self.settings.train_ivector, self.settings.train_network
        return [
            max(LEAST_SPEAKERS, ivector.enabled * ivector.speaker_factors),
            max(ivector.enabled * SECONDS_A_GAUSSIAN * ivector.gaussians, network.enabled * SECONDS_FOR_THE_NETWORK),
        ]

    def check_amount(self, seconds: list[float]) -> None:
        speakers, needed = self.least_data()
        ample = sum(own >= LEAST_TRIAL_VOICE for own in seconds)
        if ample < speakers or sum(seconds) < needed:
            raise DiarkitError(
                f"{self.experiment.request.train}: too little data: these settings need {speakers} speakers with "
                f"{LEAST_TRIAL_VOICE:g} s of speech each and {needed / 60:.0f} minutes in all, "
                f"but it has {ample} and {sum(seconds) / 60:.0f}"
            )
