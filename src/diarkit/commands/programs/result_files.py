"""What stage 8 leaves for people: the turns, in the formats that they asked for."""

import argparse
from pathlib import Path

from diarkit.api.outcome import result_of, warn_of_surprises
from diarkit.api.result import Result
from diarkit.commands.options import add_format_option, formats_from
from diarkit.config.settings import Settings
from diarkit.export.suffixes import file_name
from diarkit.export.writers import format_result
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
    """All but RTTM, which is one file for all recordings."""
    home = arguments.home or arguments.output
    for form in set(formats_from(arguments)) - {"rttm"}:
        name = Path(form, file_name(result.recording, form, arguments.mirror))
        save_text(arguments.output / name, format_result(result, form, home / name.parent))
