"""The models of one system, each loaded when a method first asks for it."""

from pathlib import Path
from typing import Protocol, Self, TypeVar, cast

from diarkit.config.settings import Settings
from diarkit.errors import DiarkitError

SHIPPED_MODEL = Path(__file__).parent / "shipped"


class Part(Protocol):
    """What a method names among its `models`."""

    @classmethod
    def files(cls, model: "Model") -> list[Path]:
        """All that it is loaded from. The recipe redoes a stage when they change."""

    @classmethod
    def load(cls, model: "Model") -> Self: ...


Loaded = TypeVar("Loaded", bound=Part)


class Model:
    """`model[NetworkPart]` is that part from `folder` or, if it lacks one, from the shipped model."""

    def __init__(self, folder: Path | None, settings: Settings) -> None:
        names = sorted(f"{part.name}/" for part in SHIPPED_MODEL.glob("*/"))
        if folder is not None and not any((folder / name).is_dir() for name in names):
            raise DiarkitError(f"{folder}: not a model, which is a folder that holds {' or '.join(names)}")
        self.folder, self.settings = folder, settings
        self._loaded: dict[type[Part], Part] = {}

    def __getitem__(self, part: type[Loaded]) -> Loaded:
        if part not in self._loaded:
            self._loaded[part] = part.load(self)
        return cast(Loaded, self._loaded[part])

    def folder_of(self, name: str) -> Path:
        return self.folder / name if self.folder and (self.folder / name).is_dir() else SHIPPED_MODEL / name
