"""The stages of diarization as steps of the recipe.

Planning a step must be quick, so whatever needs NumPy is imported only where the work is done.
"""

import logging
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from diarkit.corpora.corpus import DATA_TABLES, Corpus, label_files, read_corpus, read_labels, read_speech
from diarkit.corpora.preparation import as_segments, write_labels
from diarkit.errors import DiarkitError
from diarkit.files.text import read_lines, write_text
from diarkit.formats.rttm import files_in
from diarkit.kaldi.datadir import DataDir, parse_source, read_table, write_data_dir
from diarkit.paths import part_folder
from diarkit.recipe.audio_keys import anchored, audio_keys, file_keys, format_durations, read_durations
from diarkit.recipe.experiment import Experiment
from diarkit.recipe.indexes import merge_indexes
from diarkit.recipe.products import PREPARED, SWAPPABLE, failures_by_stage, files_of, locate, product_key
from diarkit.recipe.stamps import key_of, status_key
from diarkit.recipe.step import Step, Task
from diarkit.stages.pipeline import STAGES, Stage

log = logging.getLogger(__name__)


class Prepare(Step):
    name = PREPARED

    @cached_property
    def subject(self) -> tuple[Path, bool]:
        """The user's path, and whether it is a data directory."""
        request = self.experiment.request
        return Path(str(request.data or request.audio)), request.data is not None

    @cached_property
    def corpus(self) -> Corpus:
        return read_corpus(*self.subject, self.experiment.folder, quiet=True)

    def inputs(self) -> dict[str, Any]:
        path, is_data_dir = self.subject
        files = [file for suffix in ("rttm", "uem") for file in label_files(path, is_data_dir, suffix).values()]
        files += [path / name for name in DATA_TABLES if is_data_dir]
        if self.experiment.request.speech:
            files += files_in(Path(self.experiment.request.speech), ".rttm", self.corpus.sources)
        return {
            "the recordings": key_of(audio_keys(anchored(self.corpus.sources))),
            "the speech regions": self.experiment.request.speech,
            "the tables and labels": key_of([[str(file), status_key(file)] for file in files]),
        }

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        (path, is_data_dir), sources, speech = self.subject, anchored(self.corpus.sources), self.corpus.speech
        read_corpus(*self.subject, self.experiment.folder)  # to say what is passed over
        if self.experiment.request.speech:
            speech = read_speech(Path(self.experiment.request.speech), sources)
        segments = None if speech is None else as_segments(speech, sources)
        write_data_dir(output, DataDir(sources, segments, speaker_counts=self.corpus.speaker_counts))
        write_text(output / "reco2dur", format_durations(sources, path / "reco2dur" if is_data_dir else None))

        labels = read_labels(path, is_data_dir)
        if labels.turns and labels.turns.keys().isdisjoint(sources):
            raise DiarkitError(f"{path}: its reference names none of the recordings in wav.scp")
        write_labels(output, labels, sources, prefix="ref.")


class PipelineStep(Step):
    """Stages 1 to 8, which work recording by recording."""

    keeps_jobs, accessories = True, files_of("overlap")

    def __init__(self, experiment: Experiment, stage: Stage) -> None:
        super().__init__(experiment)
        self.stage, self.name = stage, stage.name
        self.swappable = [name for product in stage.writes if product in SWAPPABLE for name in files_of(product)]

    @cached_property
    def sources(self) -> dict[str, Any]:
        sources = read_table(self.experiment.folder / PREPARED / "wav.scp", parse_source)
        failures = failures_by_stage(self.experiment.folder)
        failed = {recording for stage, table in failures.items() if stage < self.name for recording in table}
        return {recording: source for recording, source in sources.items() if recording not in failed}

    def inputs(self) -> dict[str, Any]:
        inputs = self.stage.depends_on(self.settings)
        for part in self.stage.model_parts(self.settings):
            folder = part_folder(self.experiment.model_folder, part)
            inputs["the model"] = list(file_keys(sorted(folder.glob("*"))).values())
        if "audio" in self.stage.reads:
            return inputs | {"the audio": audio_keys(self.sources)}
        files = locate(self.experiment.folder, self.name)
        read = (product for product in ("frames", *self.stage.reads) if product in files and self.rounds())
        return inputs | {f"its input '{product}'": product_key(files[product]) for product in read}

    def job_inputs(self, inputs: dict[str, Any], task: Task) -> object:
        """A changed recording costs only its own job."""
        return inputs | {"the audio": [inputs["the audio"][key] for key in task]} if "the audio" in inputs else inputs

    def rounds(self) -> int:
        return int(self.stage.is_on(self.settings))

    def work(self) -> Mapping[str, float]:
        return read_durations(self.experiment.folder / PREPARED, self.sources)

    def run_job(self, task: Task, round_: int, output: Path) -> None:
        from diarkit.recipe.job import run_stage

        run_stage(self.stage, self.experiment, locate(self.experiment.folder, self.name), task, output)

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        merge_indexes(jobs, output)
        if (output / "warnings").exists():
            for _, message in read_lines(output / "warnings"):
                log.warning("%s", message)


class Turns(PipelineStep):
    """Stage 8 also writes the turns as people use them."""

    is_answer = True

    def __init__(self, experiment: Experiment, stage: Stage) -> None:
        super().__init__(experiment, stage)
        self.beside = sorted({"rttm", *experiment.request.format.split()})

    def inputs(self) -> dict[str, Any]:
        return super().inputs() | {"the format": self.experiment.request.format}

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        from diarkit.recipe.results import write_results

        super().merge(jobs, round_, output)
        write_results(self.experiment, list(self.sources), output)


class Scoring(Step):
    name, is_answer = "09_scoring", True

    def inputs(self) -> dict[str, Any]:
        prepared = (f"{PREPARED}/{name}" for name in ("ref.rttm", "ref.uem", "wav.scp"))
        names = (*prepared, f"{STAGES[0].name}/reco2num_frames", "rttm")
        return self.settings_in("scoring") | file_keys(self.experiment.folder / name for name in names)

    def rounds(self) -> int:
        return int((self.experiment.folder / PREPARED / "ref.rttm").exists())

    def merge(self, jobs: list[Path], round_: int, output: Path) -> None:
        from diarkit.recipe.scores import write_scores

        write_scores(self.experiment, self.folder, output)


def diarization_steps(experiment: Experiment) -> list[Step]:
    middle = [PipelineStep(experiment, stage) for stage in STAGES[:-1]]
    return [Prepare(experiment), *middle, Turns(experiment, STAGES[-1]), Scoring(experiment)]
