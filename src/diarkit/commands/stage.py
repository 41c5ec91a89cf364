"""Run one stage of the recipe on explicit files, in or outside an experiment. The steps in steps/ call these.

example:
  diarkit stage features --wav data/calls/wav.scp features
  diarkit stage speech --reco2num-frames features/reco2num_frames --activity features/activity.scp speech
"""

import argparse
import sys
from functools import partial
from pathlib import Path

from diarkit.commands.programs import method_program, prepare, scores
from diarkit.commands.programs.product_files import program_name
from diarkit.stages.pipeline import STAGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    programs = parser.add_subparsers(metavar="STAGE", required=True)

    def add(name: str, summary: str | None) -> argparse.ArgumentParser:
        summary = (summary or "").partition("\n")[0]
        program = programs.add_parser(name, help=summary, description=summary)
        program.add_argument("output", type=Path, metavar="OUT", help="the folder to write into")
        return program

    prepare.add_arguments(program := add("prepare", prepare.__doc__))
    program.set_defaults(program=prepare.run)
    for stage in STAGES:
        home = sys.modules[next(iter(stage.methods.values())).function.__module__]
        method_program.add_arguments(program := add(program_name(stage.name), home.__doc__), stage)
        program.set_defaults(program=partial(method_program.run, stage=stage))
    scores.add_arguments(program := add("scoring", scores.__doc__))
    program.set_defaults(program=scores.run)


def run(arguments: argparse.Namespace) -> None:
    arguments.program(arguments)
