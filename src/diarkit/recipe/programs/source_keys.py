"""Keys that change with the code that a stage runs."""

import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from diarkit.files.keys import content_key, key_of
from diarkit.paths import PACKAGE

IMPORT = re.compile(r"(?m)^ *(?:from|import) ((?:diarkit\b|\.)[\w.]*)(?: import (\([^)]*|.*))?")
# Every stage runs these. They import all the others' methods too, so their imports are not followed.
SHARED = (
    *("diarkit", "diarkit.stages.pipeline", "diarkit.stages.presets"),
    *(f"diarkit.recipe.programs.{name}" for name in ("method_program", "reading", "writing")),
)


def source_key(*modules: str) -> str:
    """Of modules of diarkit, and of all that they import from diarkit, at the top or in a function."""
    files, waiting = set[Path](), [*modules, *SHARED]
    while waiting:
        if (file := _file_of(module := waiting.pop())) and file not in files:
            files.add(file)
            waiting += [] if module in SHARED else _imports_in(file)
    return key_of(sorted(map(_key_of, files)))


@cache
def _file_of(module: str) -> Path | None:
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]), None)


@cache
def _imports_in(file: Path) -> list[str]:
    """An imported name may be a module too."""
    package = ".".join(file.parent.relative_to(PACKAGE.parent).parts)
    found = [(resolve_name(module, package), names) for module, names in IMPORT.findall(file.read_text("utf-8"))]
    return [module + name for module, names in found for name in ["", *(f".{n}" for n in re.findall(r"\w+", names))]]


_key_of = cache(content_key)
