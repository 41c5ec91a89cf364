"""Bring a stage up to date: tell fresh from stale from edited, clear what is stale, and publish and stamp what is new.

A stage's folder holds its outputs, `stamp.json`, `log/` and `jobs/`.
"""

import logging
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from diarkit import __version__
from diarkit.errors import DiarkitError
from diarkit.files.text import publishing
from diarkit.recipe.rounds import Plan, discard, merge_rounds, remove_leftovers
from diarkit.recipe.stamps import UNKNOWN, Stamp, content_key
from diarkit.recipe.step import Step

log = logging.getLogger(__name__)


def require_finished(steps: Iterable[Step]) -> None:
    for step in (step for step in steps if not step.is_left_alone()):
        inputs = _inputs(step)
        if reason := _staleness(_stamp(step, inputs), inputs):
            raise DiarkitError(f"{step.folder}: {reason}; run from --stage {int(step.name[:2])}")


def advance(step: Step, later: Sequence[Step], most_jobs: int, is_new_run: bool) -> Plan | None:
    """Take the stage as far as it goes without running jobs. Returns those to run now, unless it is finished."""
    if step.is_left_alone():
        log.info("%s: off", step.name)
        return None
    inputs = _inputs(step)
    stamp = _stamp(step, inputs)
    reason = _staleness(stamp, inputs)
    edited = [name for name in {*stamp.outputs, *step.swappable} if stamp.finished and stamp.is_edited(name)]
    if not reason and (edited or "failed" not in stamp.outputs):
        log.info("%s: %s", step.name, f"keeping your {', '.join(sorted(edited))}" if edited else "up to date")
        return None
    if edited:
        path = os.path.normpath(step.folder / min(edited))
        raise DiarkitError(f"{path}: you changed this, but its stage {reason}; move it away to redo the stage")
    if stamp.finished or stamp.inputs != inputs or (is_new_run and _failed_jobs(step)):
        for each in later:
            _withdraw(each)
        _begin(step, stamp, inputs)

    plan = merge_rounds(step, inputs, most_jobs)
    if plan is None:
        _publish(step, stamp)
    return plan


def _inputs(step: Step) -> dict[str, Any]:
    # Indexes hold absolute paths, so a copied experiment must not go on reading the original's archives.
    return {"diarkit": __version__, "the experiment's place": str(step.experiment.folder), **step.inputs()}


def _stamp(step: Step, inputs: dict[str, Any]) -> Stamp:
    stamp = Stamp.read(step.folder) or Stamp(step.folder)
    supplied = [name for name in step.swappable if (step.folder / name).exists() and name not in stamp.outputs]
    if supplied and not stamp.finished:  # A user's files stand for the stage.
        if set(supplied) <= set(step.accessories):
            raise DiarkitError(f"{step.folder / supplied[0]}: cannot replace a whole stage; add it after running that")
        stamp = Stamp(step.folder, inputs, dict.fromkeys(supplied, UNKNOWN), finished=True)
        stamp.write()
    return stamp


def _staleness(stamp: Stamp, inputs: dict[str, Any]) -> str | None:
    if not stamp.finished:
        return "is unfinished" if stamp.inputs else "has not been run"
    if changed := [name for name in inputs | stamp.inputs if inputs.get(name) != stamp.inputs.get(name)]:
        return f"was made before a change in {changed[0]}"
    if missing := stamp.missing():
        return f"has lost {missing[0]}"
    return None


def _failed_jobs(step: Step) -> list[Path]:
    return [path.parent for path in step.folder.glob("jobs/*/failed")]


def _begin(step: Step, stamp: Stamp, inputs: dict[str, Any]) -> None:
    for job in {Path(name).parts[1] for name in stamp.missing() if name.startswith("jobs/")}:
        discard(step.folder / "jobs" / job)
    for folder in _failed_jobs(step):  # The cause may have passed, so these are tried again.
        discard(folder)
    discard(step.round_folder(step.rounds() - 1))
    _remove_outputs(stamp)
    stamp.inputs, stamp.outputs, stamp.finished = inputs, {}, False
    stamp.write()


def _remove_outputs(stamp: Stamp) -> None:
    for name in stamp.outputs:
        if not name.startswith("jobs/"):
            (stamp.folder / name).unlink(missing_ok=True)


def _withdraw(step: Step) -> None:
    stamp = Stamp.read(step.folder)
    if step.is_answer and stamp and not any(map(stamp.is_edited, stamp.outputs)):
        _remove_outputs(stamp)


def _publish(step: Step, stamp: Stamp) -> None:
    last, made = step.round_folder(step.rounds() - 1), {}
    for path in sorted(path for path in last.rglob("*") if path.is_file()):
        inner = path.relative_to(last)
        made[("../" if inner.parts[0] in step.beside else "") + inner.as_posix()] = path
    for name, path in made.items():
        if name not in stamp.outputs and stamp.content(name) not in (None, content_key(path)):
            raise DiarkitError(f"{os.path.normpath(step.folder / name)}: is in the way of the result; move it away")
    stamp.outputs = dict.fromkeys(made, UNKNOWN)  # From here on they are ours, whatever happens.
    stamp.write()
    for name, path in made.items():
        with publishing(step.folder / name) as temporary:
            shutil.copyfile(path, temporary)
    remove_leftovers(step, step.rounds() - 1)
    kept = [path for path in step.folder.glob("jobs/*/*") if path.parent != last]
    stamp.record([*made, *(path.relative_to(step.folder).as_posix() for path in kept)])
    stamp.finished = True
    stamp.write()
    discard(last)
    log.info("%s: %s", step.name, "done" if step.rounds() else "off")
