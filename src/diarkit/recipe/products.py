"""Where the pipeline's products lie in an experiment, and which of them a stage sees."""

import re
from pathlib import Path

from diarkit.kaldi.datadir import read_entries
from diarkit.recipe.stamps import Stamp, key_of, status_key
from diarkit.stages.pipeline import STAGES

PREPARED = "00_prepare"
WRITES = {PREPARED: ("audio", "given", "count"), **{stage.name: stage.writes for stage in STAGES}}
# All other products are archives, found through `<product>.scp`.
FILES = {
    "audio": ("wav.scp",),
    "given": ("segments",),
    "count": ("reco2num_spk",),
    "frames": ("reco2num_frames",),
    "speech": ("segments",),
    "overlap": ("overlap",),
    "segments": ("segments",),
    "labels": ("labels",),
    "outside": ("embeddings.scp", "embeddings.ark"),
}
SWAPPABLE = ("speech", "overlap", "segments", "labels", "outside")


def files_of(product: str) -> tuple[str, ...]:
    return FILES.get(product, (f"{product}.scp",))


def locate(experiment: Path, reader: str) -> dict[str, Path]:
    """The newest file of each product before the stage `reader`."""
    found: dict[str, Path] = {}
    for stage in (stage for stage in WRITES if stage < reader):
        folder = experiment / stage
        own = {
            product: folder / name
            for product in WRITES[stage]
            for name in files_of(product)
            if (folder / name).exists()
        }
        found |= own
        if "labels" in own and ("posteriors" not in own or is_supplied(own["labels"])):
            found.pop("posteriors", None)  # They belong to other labels.
    return found


def product_key(path: Path) -> str:
    """Changes with the file and with the archives that it points into."""
    stamp = _stamp_of(path)
    archives = [stamp.content(name) for name in stamp.outputs if name.endswith(f"/{path.stem}.ark")]
    if path.name == "embeddings.scp":
        files = {re.sub(r"(:\d+)?(\[.*\])?$", "", location) for _, _, location in read_entries(path)}
        archives = [status_key(Path(file)) for file in sorted(files)]
    elif archives and not stamp.is_edited(path.name):
        return key_of([path.parent.name, sorted(map(str, archives))])  # Our index adds only where they lie.
    return key_of([path.parent.name, stamp.content(path.name), archives])


def failures_by_stage(experiment: Path) -> dict[str, dict[str, str]]:
    """The recordings that each stage could not process, with the reasons."""
    tables = sorted(experiment.glob("[0-9][0-9]_*/failed"))
    return {table.parent.name: {key: reason for _, key, reason in read_entries(table)} for table in tables}


def is_supplied(path: Path) -> bool:
    """Whether a user put it there."""
    return _stamp_of(path).is_edited(path.name)


def _stamp_of(path: Path) -> Stamp:
    return Stamp.read(path.parent) or Stamp(path.parent)
