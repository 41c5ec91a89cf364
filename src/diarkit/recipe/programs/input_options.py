"""How the programs take their input files: one by one, or together in a folder, as the steps give them."""

import argparse
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from diarkit.recipe.programs.product_files import option_for


def add_inputs(parser: argparse.ArgumentParser, names: Iterable[str], options: Mapping[str, str] = {}) -> None:
    group = parser.add_argument_group("inputs", "Only those that the work needs are read. /dev/null stands for none.")
    group.add_argument("--inputs", type=Path, metavar="DIR", help="a folder that holds them under these names")
    for name in (names := list(dict.fromkeys(names))):
        group.add_argument(options.get(name, option_for(name)), dest=f"input {name}", type=Path, metavar=name)
    parser.set_defaults(input_names=names)


def inputs_from(arguments: argparse.Namespace) -> dict[str, Path]:
    """Those that are there, by their usual names."""
    held = {path.name: path for path in arguments.inputs.iterdir()} if arguments.inputs else {}
    given = {name: vars(arguments)[f"input {name}"] or held.get(name) for name in arguments.input_names}
    return {name: _followed(path) for name, path in given.items() if path and path != Path(os.devnull)}


def _followed(path: Path) -> Path:
    """A mistake is to be reported in the file that has it. The link of a shell's `<(...)` leads to no file."""
    return path.resolve() if path.is_symlink() and path.is_file() else path
