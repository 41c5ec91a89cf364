"""Keys that change with the code that a stage runs."""

import re
from functools import cache
from pathlib import Path

from diarkit.files.keys import content_key, key_of
from diarkit.paths import PACKAGE

IMPORT = re.compile(r"(?m)^ *(?:from|import) diarkit\.([\w.]+)(?: import (\([^)]*|.*))?")
# Every stage runs these. They import all the others' methods too, so their imports are not followed.
SHARED = (
    "stages.pipeline",
    "stages.presets",
    *(f"recipe.programs.{name}" for name in ("method_program", "reading", "writing")),
)


def source_key(module: str) -> str:
    """Of a module of diarkit, and of all that it imports from diarkit, at the top or in a function."""
    files, waiting = set[Path](), [module.removeprefix("diarkit."), *SHARED]
    while waiting:
        if (file := _file_of(module := waiting.pop())) and file not in files:
            files.add(file)
            waiting += [] if module in SHARED else _imports_in(file)
    return key_of(sorted(map(_key_of, files)))


@cache
def _file_of(module: str) -> Path | None:
    path = PACKAGE.joinpath(*module.split("."))
    return next(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]), None)


@cache
def _imports_in(file: Path) -> list[str]:
    """An imported name may be a module too."""
    found = IMPORT.findall(file.read_text(encoding="utf-8"))
    return [module + name for module, names in found for name in ["", *(f".{n}" for n in re.findall(r"\w+", names))]]


_key_of = cache(content_key)
