"""Experiments of release 0.1.0, whose stamps have other keys.

A stage of another release is redone, unless that would lose something: hours of training, the stages that `--stage`
keeps, or those that a user's edit rests on. Such a stage is stamped anew, if what it was made from still holds.
"""

import os
from pathlib import Path
from typing import Any

from diarkit.files.text import write_text
from diarkit.kaldi.datadir import format_table, parse_segment, read_table
from diarkit.recipe.dependencies import INPUT
from diarkit.recipe.lookup import locate, locate_all
from diarkit.recipe.stamps import Stamp, content_key, stamp_in, status_key
from diarkit.recipe.step import Step

RELEASE = "0.1.0"
LATER_SETTINGS = {"audio.track": 0}  # with the values that do what the release did
MATRICES = {"xvectors.scp": "network", "rho.scp": "ivector", "counts.scp": "ivector"}  # with their embedders


def adopt_released(step: Step, stamp: Stamp, inputs: dict[str, Any], is_kept: bool) -> None:
    if stamp.inputs.get("diarkit") != RELEASE or not stamp.finished:
        return
    if (is_kept or step.experiment.request.train or _bears_an_edit(step)) and _still_holds(step, stamp, inputs):
        _cut_matrices(step, stamp)
        _rename_channel_turns(stamp)
        stamp.inputs = inputs
        stamp.write()


def _bears_an_edit(step: Step) -> bool:
    later = [stamp_in(folder) for folder in step.experiment.stages if folder not in step.earlier]
    added = ("segments", "overlap", "labels", "embeddings.scp", "embeddings.ark")
    return any(stamp.is_edited(name) for stamp in later for name in (*stamp.outputs, *added))


def _still_holds(step: Step, stamp: Stamp, inputs: dict[str, Any]) -> bool:
    old, ignored = (
        LATER_SETTINGS | stamp.inputs,
        ("diarkit", INPUT, *["the model"] * (not step.experiment.request.model)),
    )
    if any(old[name] != inputs[name] for name in old.keys() & inputs.keys() if not name.startswith(ignored)):
        return False
    files = [file for path in locate_all(step).values() for file in _files_of(path) if inputs["being on"]]
    return all(file.stat().st_mtime_ns <= (step.folder / "stamp.json").stat().st_mtime_ns for file in files)


def _files_of(path: Path) -> list[Path]:
    return [file for name in stamp_in(path).outputs if (file := path / name).exists()] if path.is_dir() else [path]


def _cut_matrices(step: Step, stamp: Stamp) -> None:
    """The release kept a recording's embeddings as one matrix, with a row a segment in order of time."""
    names = [name for name in MATRICES if name in stamp.outputs and not stamp.is_edited(name)]
    if not names or stamp.missing() or not (table := locate(step, "segments")):
        return
    from diarkit.kaldi import archive

    segments: dict[str, list[str]] = {}
    for key, segment in sorted(read_table(table, parse_segment).items(), key=lambda item: (item[1].start, item[0])):
        segments.setdefault(segment.recording, []).append(key)
    (job := step.folder / "jobs" / "by_segment").mkdir(exist_ok=True)
    tables: dict[str, str] = {}
    made = (step.folder / names[0]).stat().st_mtime_ns
    for name in names:
        index: dict[str, str] = {}
        path = (job / name).with_suffix(".ark")
        with path.open("wb") as ark:
            for recording, location in (matrices := archive.read_index(step.folder / name)).items():
                rows = archive.load(location)
                keys = segments[recording][: len(rows)]
                index |= {
                    key: f"{path}:{at}" for key, at in zip(keys, archive.append_rows(ark, keys, rows), strict=True)
                }
        tables |= {name: format_table(index), "reco2embedder": format_table(dict.fromkeys(matrices, MATRICES[name]))}
        _own(stamp, path)
    for name, text in tables.items():
        write_text(step.folder / name, text)
        os.utime(step.folder / name, ns=(made, made))  # Later stages were made from these very embeddings.
        _own(stamp, step.folder / name)


def _rename_channel_turns(stamp: Stamp) -> None:
    if "talk.scp" in stamp.outputs and not stamp.missing():
        del stamp.outputs["talk.scp"]
        _own(stamp, (stamp.folder / "talk.scp").rename(stamp.folder / "channel_turns.scp"))


def _own(stamp: Stamp, path: Path) -> None:
    stamp.outputs[path.relative_to(stamp.folder).as_posix()] = [status_key(path), content_key(path)]
