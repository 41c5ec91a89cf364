"""An experiment folder, and the request that its stages serve."""

import fcntl
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from diarkit.config.settings import Settings
from diarkit.errors import DiarkitError
from diarkit.files.text import read_text, write_text
from diarkit.stages.presets import from_values

LOCK_DESCRIPTOR = 9  # utils/recipe.sh opens it, so that the lock lasts as long as the script and its jobs


@dataclass(frozen=True)
class Request:
    """What run.sh was asked for. Paths are absolute."""

    values: dict[str, Any]
    audio: str | None = None
    data: str | None = None
    train: str | None = None
    noise: str | None = None
    speech: str | None = None
    model: str | None = None
    format: str = "rttm"

    @property
    def subject(self) -> tuple[str, Path]:
        """The option that says what to work on, and its path."""
        kind = next(kind for kind in ("audio", "data", "train") if getattr(self, kind))
        return f"--{kind}", Path(getattr(self, kind)).resolve()


@dataclass(frozen=True)
class Experiment:
    folder: Path
    request: Request

    @classmethod
    def open(cls, folder: Path) -> Self:
        path = folder / "request.json"
        if not path.exists():
            raise DiarkitError(f"{folder}: not an experiment yet; run stage 0 first")
        try:
            return cls(folder.resolve(), Request(**json.loads(read_text(path))))
        except (ValueError, TypeError):
            raise DiarkitError(f"{path}: damaged; remove it, and run.sh writes it anew") from None

    def protect_other_results(self) -> None:
        """Files in different folders share names, and `--audio` is easily forgotten."""
        if (self.folder / "request.json").exists() and any(self.folder.glob("01_*")):
            option, path = self.open(self.folder).request.subject
            if (option, path) != self.request.subject:
                raise DiarkitError(f"{self.folder}: holds the work on {option} {path}; give that, or another --exp")

    def save(self) -> None:
        write_text(self.folder / "request.json", json.dumps(asdict(self.request), indent=1) + "\n")

    @cached_property
    def settings(self) -> Settings:
        return from_values({"audio.track": 0} | self.request.values)

    @property
    def model_folder(self) -> Path | None:
        return Path(self.request.model) if self.request.model else None


def lock(folder: Path) -> None:
    try:
        fcntl.flock(LOCK_DESCRIPTOR, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise DiarkitError(f"{folder}: another run is using this experiment") from None
