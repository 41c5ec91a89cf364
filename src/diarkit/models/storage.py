"""A part of a model on disk: plain arrays, and a description of them."""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from diarkit.algorithms.spectra import Filterbank
from diarkit.arrays import Array
from diarkit.errors import DiarkitError
from diarkit.files.npz import read_arrays, write_arrays
from diarkit.files.text import read_text, write_text

FORMAT_VERSION = 1
HALF_PRECISION = ("loadings", "weight")  # the big arrays; it moves no result that we can measure

Record = TypeVar("Record")


def part_files(folder: Path) -> list[Path]:
    return [folder / "arrays.npz", folder / "model.json"]


def save_part(folder: Path, part: object, features: Filterbank) -> None:
    arrays = {
        name: np.asarray(array, np.float16 if name.endswith(HALF_PRECISION) else np.float32)
        for name, array in flatten(part).items()
    }
    description = {"format": FORMAT_VERSION, "features": asdict(features), "shapes": _shapes(arrays)}
    write_text(folder / "model.json", json.dumps(description, indent=1) + "\n")
    write_arrays(folder / "arrays.npz", arrays)


def flatten(record: Any, prefix: str = "") -> dict[str, Array]:
    """Nested dataclasses and dictionaries of arrays -> arrays with names such as `backend/plda/psi`."""
    if is_dataclass(record):
        record = {field.name: getattr(record, field.name) for field in fields(record)}
    if not isinstance(record, dict):
        return {prefix[:-1]: record}
    return {name: array for key, value in record.items() for name, array in flatten(value, f"{prefix}{key}/").items()}


def rebuild(kind: type[Record], arrays: Mapping[str, Array], prefix: str = "") -> Record:
    """The inverse of `flatten`."""
    values: dict[str, Any] = {}
    for name, inner in kind.__annotations__.items():
        if isinstance(inner, type) and is_dataclass(inner):
            values[name] = rebuild(inner, arrays, f"{prefix}{name}/")
        elif inner == dict[str, Array]:
            own = f"{prefix}{name}/"
            values[name] = {key.removeprefix(own): array for key, array in arrays.items() if key.startswith(own)}
        else:
            values[name] = arrays[prefix + name]
    return kind(**values)


def _shapes(arrays: Mapping[str, Array]) -> dict[str, str]:
    return {name: "x".join(map(str, array.shape)) for name, array in arrays.items()}


def load_part(kind: type[Record], folder: Path, features: Filterbank) -> Record:
    path = folder / "model.json"
    try:
        description = json.loads(read_text(path))
        if description["format"] != FORMAT_VERSION:
            raise DiarkitError(f"{path}: has format {description['format']}, which needs a newer diarkit")
        for name, value in asdict(features).items():
            if (trained := description["features"][name]) != value:
                raise DiarkitError(f"{path}: was trained on features with {name} {trained}, not {value}")
        arrays = {name: array.astype(np.float32) for name, array in read_arrays(folder / "arrays.npz").items()}
        if _shapes(arrays) != description["shapes"] or not all(np.isfinite(array).all() for array in arrays.values()):
            raise DiarkitError(f"{folder / 'arrays.npz'}: damaged, or not the arrays that model.json describes")
        return rebuild(kind, arrays)
    except (ValueError, KeyError, TypeError):
        raise DiarkitError(f"{path}: damaged, or not a description of this part of a model") from None
