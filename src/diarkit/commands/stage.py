"""Run one stage of the recipe on explicit files, in or outside an experiment. The steps in steps/ call these.

example:
  diarkit stage features --wav data/calls/wav.scp features
  diarkit stage speech --reco2num-frames features/reco2num_frames --activity features/activity.scp speech
"""

import argparse
import importlib
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from diarkit.recipe.programs import method_program
from diarkit.recipe.programs.product_files import program_name
from diarkit.stages.method import Stage
from diarkit.stages.pipeline import STAGES


class _Program(argparse.ArgumentParser):
    """It gets its options only if it is the chosen one, so that a job does not import the other programs."""

    def __init__(self, complete: Callable[[argparse.ArgumentParser], None], **keywords: Any) -> None:
        super().__init__(**keywords)
        self.complete = complete

    def parse_known_args(self, *arguments: Any, **keywords: Any) -> Any:
        self.add_argument("output", type=Path, metavar="OUT", help="the folder to write into")
        self.complete(self)
        return super().parse_known_args(*arguments, **keywords)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    programs = parser.add_subparsers(metavar="STAGE", required=True, parser_class=_Program)

    def add(name: str, summary: str, complete: Callable[[argparse.ArgumentParser], None]) -> None:
        programs.add_parser(name, help=summary, description=summary, complete=complete)

    add(
        "prepare",
        "Stage 0: list the recordings, with any references and speaker counts.",
        partial(_from_module, "prepare"),
    )
    for stage in STAGES:
        home = sys.modules[next(iter(stage.methods.values())).function.__module__]
        add(program_name(stage.name), (home.__doc__ or "").partition("\n")[0], partial(_from_stage, stage))
    add("formats", "Stage 8b: write the turns in other formats.", partial(_from_module, "result_files"))
    add("scoring", "Stage 9: score the turns, and draw each recording's errors.", partial(_from_module, "scores"))
    add(
        "speakers", "Stage 10: give a person the same name in every recording.", partial(_from_module, "named_speakers")
    )


def _from_module(name: str, parser: argparse.ArgumentParser) -> None:
    module = importlib.import_module(f"diarkit.recipe.programs.{name}")
    module.add_arguments(parser)
    parser.set_defaults(program=module.run)


def _from_stage(stage: Stage, parser: argparse.ArgumentParser) -> None:
    method_program.add_arguments(parser, stage)
    parser.set_defaults(program=partial(method_program.run, stage=stage))


def run(arguments: argparse.Namespace) -> None:
    arguments.program(arguments)
