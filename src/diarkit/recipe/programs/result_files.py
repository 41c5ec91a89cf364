"""What stage 8 leaves for people: the turns, in the formats that they asked for."""

import argparse
from pathlib import Path

from diarkit.api.outcome import result_of, warn_of_surprises
from diarkit.api.result import Result
from diarkit.cli.options import add_format_option, formats_from
from diarkit.config.settings import Settings
from diarkit.export.writers import experiment_files
from diarkit.files.user_files import save_text
from diarkit.stages.method import Products


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_format_option(parser)
    parser.add_argument("--home", type=Path, metavar="DIR", help="where the results will lie, if not in OUT")
    parser.add_argument("--mirror", action="store_true", help="take the slashes of ids for folders")


def write_result(recording: str, products: Products, settings: Settings, arguments: argparse.Namespace) -> list[str]:
    """Write the recording's own files, and return its lines of RTTM."""
    result = result_of(recording, products)
    warn_of_surprises(result, products, settings)
    save_formats(result, arguments)
    return result.format("rttm").split("\n")[:-1]


def save_formats(result: Result, arguments: argparse.Namespace) -> None:
    output, formats = arguments.output, formats_from(arguments)
    for name, text in experiment_files(result, formats, arguments.mirror, output, arguments.home or output):
        save_text(output / name, text)
