"""What a step's script declares about itself. utils/step.sh explains each word."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from diarkit.files.text import read_text
from diarkit.recipe.experiment import Experiment


def number_of(name: str) -> int:
    """7 for `07_plda`, and for `07b_mine`."""
    return int(re.match(r"\d*", name)[0] or -1)  # type: ignore[index]


class Step(NamedTuple):
    experiment: Experiment
    script: Path
    recipe: str = ""  # the script's $recipe, which may be a copy of ours
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    swappable: Sequence[str] = ()
    settings: Sequence[str] = ()
    result_settings: Sequence[str] = ()
    uses: str = ""
    only_if: str = ""
    only_with: str = ""
    split: str = ""
    rounds: int = 1
    keep_jobs: bool = False
    answer: bool = False

    @property
    def name(self) -> str:
        return self.script.stem

    @property
    def folder(self) -> Path:
        return self.experiment.folder / self.name

    @property
    def earlier(self) -> list[Path]:
        """The folders of the steps before this one, the nearest first."""
        stages = self.experiment.stages
        return stages[: stages.index(self.folder)][::-1]

    @property
    def needs(self) -> dict[str, Any]:
        """Those of the chosen method, if the step uses one."""
        return self.experiment.request.needs.get(self.uses, {})

    @property
    def all_inputs(self) -> list[str]:
        return list(dict.fromkeys([*self.inputs, *self.needs.get("reads", ())]))

    @property
    def reads_audio(self) -> bool:
        """The last stages take `wav.scp` only for the paths in their pages."""
        return "wav.scp" in (self.needs["reads"] if self.needs.get("links_to_audio") else self.all_inputs)

    @property
    def is_left_alone(self) -> bool:
        return bool(self.only_if) and not self.experiment.request.values[self.only_if]

    @property
    def code(self) -> list[str]:
        """The script without its lines of comment. Elsewhere, a `#` or an indent may belong to a program in it."""
        return [line for line in read_text(self.script).split("\n") if line.lstrip()[:1] not in ("", "#")]

    @property
    def statements(self) -> list[str]:
        """Its commands, each on one line."""
        return [" ".join(line.split()) for line in "\n".join(self.code).replace("\\\n", " ").split("\n")]
