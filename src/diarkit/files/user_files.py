"""The one rule for writing where a user says: a file that differs from what replaces it is kept as a backup."""

import filecmp
import logging
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from diarkit.errors import DiarkitError
from diarkit.files.text import publishing

log = logging.getLogger(__name__)


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path`. What is there may be a reference, or a result corrected by hand."""
    with suppress(FileNotFoundError):  # `exists` would also hide a loop of links.
        if not stat.S_ISREG(path.stat().st_mode):
            raise DiarkitError(f"{path}: is not a plain file, so it cannot be written")
    with publishing(path.resolve() if path.is_symlink() else path) as temporary:
        yield temporary
        if path.exists() and not filecmp.cmp(path, temporary, shallow=False):
            _back_up(path)


def save_text(path: Path, text: str) -> None:
    with saving(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def _back_up(path: Path) -> None:
    backup = next(name for number in count(1) if not os.path.lexists(name := Path(f"{path}.~{number}~")))
    with publishing(backup) as temporary:
        temporary.touch(0o600)  # until it has the original's mode
        shutil.copy2(path, temporary)
    log.warning("%s: what it held is kept as %s", path, backup.name)
