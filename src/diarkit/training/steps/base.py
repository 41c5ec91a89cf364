"""What the training stages share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from diarkit.arrays import Array
from diarkit.files.npz import read_arrays
from diarkit.files.text import parse_seconds
from diarkit.kaldi.datadir import read_table
from diarkit.models.parts import rebuild
from diarkit.recipe.stamps import Stamp, key_of
from diarkit.recipe.step import Step
from diarkit.training.voices import Clip, Voice, gather_voices, stored_clips

Record = TypeVar("Record")


class TrainingStep(Step):
    after: Sequence[str] = ()  # the stages whose outputs it reads
    reads_settings: Sequence[str] = ()
    part = ""  # of the model

    def inputs(self) -> dict[str, Any]:
        earlier = {stage: self.outputs_key(stage) for stage in self.after}
        return self.settings_in(*self.reads_settings) | earlier

    def outputs_key(self, stage: str) -> str:
        stamp = Stamp.read(self.experiment.folder / stage)
        return key_of(stamp and sorted(stamp.content(name) or "" for name in stamp.outputs))

    def is_left_alone(self) -> bool:
        """A part that is turned off may have cost hours, so it stays as it is."""
        return bool(self.part) and not self.experiment.request.values[f"train_{self.part}.enabled"]

    def work(self) -> Mapping[str, float]:
        return self.speaker_seconds("training")

    def load(self, kind: type[Record], name: str) -> Record:
        return rebuild(kind, read_arrays(self.experiment.folder / name))

    @cached_property
    def noises(self) -> list[Array]:
        return [clip.samples for recording in gather_voices(self._decoded("noise")) for clip in recording.clips]

    @cached_property
    def voices(self) -> dict[str, Voice]:
        return {voice.name: voice for voice in gather_voices(self._decoded("speech"))}

    def _decoded(self, kind: str) -> Iterator[tuple[str, Clip]]:
        for job in (self.experiment.folder / "01_decode" / "jobs").glob("[!.]*/"):
            yield from stored_clips(job / kind)

    def speaker_seconds(self, table: str) -> dict[str, float]:
        """`table` is `training` or `held_out`."""
        return read_table(self.experiment.folder / "01_decode" / table, parse_seconds)


def summed(files: Iterable[Path]) -> dict[str, Array]:
    """Add up the jobs' statistics, one file in memory at a time."""
    total: dict[str, Array] = {}
    for file in files:
        for name, array in read_arrays(file).items():
            total[name] = total[name] + array if name in total else array
    return total
