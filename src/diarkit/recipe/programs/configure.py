"""Record what run.sh or a step was asked for, and print the scripts of the steps that are to be kept.

usage: python -m diarkit.recipe.programs.configure EXP (FIRST_STAGE | SCRIPT) [OPTION]...
"""

import argparse
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from diarkit.cli.options import (
    add_format_option,
    add_naming_options,
    add_system_options,
    assignments,
    formats_from,
    settings_from,
)
from diarkit.errors import DiarkitError, MissingExtraError, reporting_to_stderr
from diarkit.files.text import read_text
from diarkit.paths import RECIPE
from diarkit.recipe.experiment import REQUEST, Experiment, Request, lock
from diarkit.recipe.programs.conditions import current_values, keep_unlabelled_scores
from diarkit.recipe.programs.needs import needs_of
from diarkit.recipe.step import number_of
from diarkit.stages.presets import load_settings

INSTALL_THE_EXTRA = 3  # an exit status, for utils/recipe.sh
ONLY_FOR_TRAINING = ("noise", "rooms", "conversations")
NOT_FOR_TRAINING = (
    *("channel", "track", "speaker_per_channel", "speech", "model", "format", "voices", "index_file"),
    *("num_speakers", "min_speakers", "max_speakers"),
)


class _Parser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise DiarkitError(f"{message}; see --help")


def configure(folder: Path, first: str, options: Sequence[str]) -> list[str]:
    lock(folder)
    script = None if first.isdecimal() else Path(first).absolute()
    names_subject = any(re.match("--(audio|data|train)(=|$)", option) for option in options)
    is_new = script is None or (number_of(script.name) == 0 and names_subject)
    request = _new_request(options) if is_new else _changed_request(Experiment.open(folder).request, options)
    recorded = Experiment.open(folder).request.steps if script and (folder / REQUEST).exists() else []
    steps = list(request.steps or recorded or _shipped_steps(request))
    steps = _with_script(steps, script) if script else steps
    _check_steps(steps)

    experiment = Experiment(folder.resolve(), request._replace(steps=steps))
    experiment.protect_other_results()
    keep_unlabelled_scores(folder)
    experiment._replace(request=experiment.request._replace(needs=needs_of(experiment))).propose()
    if script:
        return steps[: steps.index(str(script))]
    if int(first) > (last := number_of(Path(steps[-1]).name)):
        raise DiarkitError(f"--stage {first}: the last stage is {last}")
    return [step for step in steps if number_of(Path(step).name) < int(first)]


def _new_request(options: Sequence[str]) -> Request:
    parser = _Parser()
    subject = parser.add_mutually_exclusive_group(required=True)
    for name in ("--audio", "--data", "--train"):
        subject.add_argument(name, type=Path)
    for name in ("speech", *ONLY_FOR_TRAINING):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--step", action="append", default=[])
    add_system_options(parser)
    add_format_option(parser)
    add_naming_options(parser)
    arguments = parser.parse_args(options)
    for name in () if arguments.train else ONLY_FOR_TRAINING:
        if getattr(arguments, name):
            parser.error(f"--{name} goes with --train")
    for name in NOT_FOR_TRAINING if arguments.train else ():
        if getattr(arguments, name) != parser.get_default(name):
            parser.error(f"--{name.removesuffix('_file').replace('_', '-')} does not go with --train")
    paths = {}
    for name, path in vars(arguments).items():
        if isinstance(path, Path):
            if name != "index_file":
                path.stat()  # to refuse a missing one now, by name
            paths[name] = str(path.absolute())
    request = Request(dict(settings_from(arguments)), format=" ".join(formats_from(arguments)) or "rttm")
    return request._replace(steps=[str(Path(step).absolute()) for step in arguments.step], **paths)  # type: ignore[arg-type]


def _changed_request(request: Request, options: Sequence[str]) -> Request:
    """A step's --set holds for the steps after it too. A request of an earlier release lacks the newer settings."""
    parser = _Parser()
    parser.add_argument("--set", action="append", default=[])
    settings = load_settings(overrides=current_values(request.values) | assignments(parser.parse_args(options)))
    return request._replace(values=dict(settings))


def _shipped_steps(request: Request) -> list[str]:
    listed = re.findall(r"(?m)^ +(steps/\S+)", read_text(RECIPE / "run.sh"))
    return [str(RECIPE / step) for step in listed if step.startswith("steps/train/") == bool(request.train)]


def _with_script(steps: list[str], script: Path) -> list[str]:
    """`06_mine.sh` takes the place of `06_vb.sh`, and `06b_mine.sh` follows it."""

    def rank(step: str | Path) -> str:
        return Path(step).stem.partition("_")[0]

    if same := [step for step in steps if Path(step).stem == script.stem]:
        return [str(script) if step in same else step for step in steps]
    return sorted([*(step for step in steps if rank(step) != rank(script)), str(script)], key=rank)


def _check_steps(steps: Sequence[str]) -> None:
    names = [Path(step).stem for step in steps]
    for index, (step, name) in enumerate(zip(steps, names, strict=True)):
        Path(step).stat()
        if number_of(name) < max(map(number_of, names[:index]), default=0) or name in names[:index]:
            raise DiarkitError(f"{step}: a step needs a name of its own that starts with its number, in rising order")


if __name__ == "__main__":
    with reporting_to_stderr():
        try:
            print(*configure(Path(sys.argv[1]), sys.argv[2], sys.argv[3:]), sep="\n")
        except MissingExtraError:
            if not os.environ.get("DIARKIT_MAY_INSTALL"):
                raise
            sys.exit(INSTALL_THE_EXTRA)
