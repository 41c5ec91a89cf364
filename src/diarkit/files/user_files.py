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
from tempfile import TemporaryFile

from diarkit.errors import DiarkitError
from diarkit.files.text import publishing

log = logging.getLogger(__name__)


@contextmanager
def saving(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path`. What is there may be a reference, or a result corrected by hand."""
    with publishing(_target(path)) as temporary:
        yield temporary
        if path.exists() and path.stat().st_size and not filecmp.cmp(path, temporary, shallow=False):
            _back_up(path)


def save_text(path: Path, text: str) -> None:
    with saving(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def require_savable(path: Path) -> None:
    """Fail before long work, not after it, if this file cannot be saved."""
    require_writable(_target(path).parent)


def require_writable(folder: Path) -> None:
    """The same for a folder, which need not exist yet. It takes a trial, since modes do not tell the whole story."""
    existing = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    try:
        TemporaryFile(dir=existing).close()
    except OSError as error:
        raise DiarkitError(f"{existing.absolute()}: the output cannot be written there: {error.strerror}") from None


def _target(path: Path) -> Path:
    with suppress(FileNotFoundError):  # `exists` would also hide a loop of links.
        if not stat.S_ISREG(mode := path.stat().st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "not a plain file"
            raise DiarkitError(f"{path}: is {kind}, so it cannot be written")
    return path.resolve() if path.is_symlink() else path


def _back_up(path: Path) -> None:
    backup = next(name for number in count(1) if not os.path.lexists(name := Path(f"{path}.~{number}~")))
    with publishing(backup) as temporary:
        temporary.touch(0o600)  # until it has the original's mode
        shutil.copy2(path, temporary)
    log.warning("%s: what it held is kept as %s", path, backup.name)
