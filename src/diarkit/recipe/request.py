"""The options that run.sh passes on: what to work on, and with which system."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from diarkit.commands.options import add_format_option, add_system_options, formats_from, settings_from
from diarkit.errors import DiarkitError
from diarkit.recipe.experiment import Request
from diarkit.stages.presets import to_values

NOT_FOR_TRAINING = (
    *("channel", "track", "speaker_per_channel", "speech", "model", "format"),
    *("num_speakers", "min_speakers", "max_speakers"),
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DiarkitError(f"{message}; see run.sh --help")


def parse_request(options: Sequence[str]) -> Request:
    parser = _Parser(add_help=False, allow_abbrev=False)
    subject = parser.add_mutually_exclusive_group(required=True)
    for name in ("--audio", "--data", "--train"):
        subject.add_argument(name, type=Path)
    for name in ("--speech", "--noise"):
        parser.add_argument(name, type=Path)
    add_system_options(parser)
    add_format_option(parser)
    arguments = parser.parse_args(options)
    if arguments.noise and not arguments.train:
        parser.error("--noise goes with --train")
    for name in NOT_FOR_TRAINING if arguments.train else ():
        if getattr(arguments, name) != parser.get_default(name):
            parser.error(f"--{name.replace('_', '-')} does not go with --train")
    paths = {}
    for name, path in vars(arguments).items():
        if isinstance(path, Path):
            path.stat()  # to refuse a missing one now, by name
            paths[name] = str(path.absolute())
    return Request(to_values(settings_from(arguments)), format=" ".join(formats_from(arguments)) or "rttm", **paths)
