"""A stage's jobs: share out the work, run each job, and merge their results, round after round.

Each job's result is a folder in the stage's `jobs/`, named for all that it depends on and published by rename, so a job
is done exactly if its folder exists. So is each round's merged result.
"""

import heapq
import json
import logging
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from diarkit.files.text import read_text, write_text
from diarkit.recipe.stamps import key_of
from diarkit.recipe.step import Step, Task

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    round: int
    jobs: dict[str, Task]  # by folder, in the order of their numbers


def merge_rounds(step: Step, inputs: dict[str, Any], most_jobs: int) -> Plan | None:
    """Merge each round whose jobs are done. Returns the plan of the first that has jobs to run, if there is one."""
    merged = [round_ for round_ in range(step.rounds()) if step.round_folder(round_).exists()]
    for round_ in range(max(merged, default=-1) + 1, step.rounds()):
        plan = _make_plan(step, inputs, round_, most_jobs)
        write_text(step.folder / "jobs" / "plan.json", json.dumps(plan._asdict()))
        jobs = [step.folder / "jobs" / name for name in plan.jobs]
        if waiting := sum(not job.exists() for job in jobs):
            progress = f"round {round_ + 1} of {step.rounds()}, " * (step.rounds() > 1)
            log.info("%s: %s%d of %d jobs to run", step.name, progress, waiting, len(jobs))
            return plan
        with _building(step.round_folder(round_)) as output:
            step.merge(jobs, round_, output)
        remove_leftovers(step, round_)
    return None


def run_job(step: Step, number: int) -> None:
    plan = _last_plan(step)
    name, task = list(plan.jobs.items())[number - 1]
    folder = step.folder / "jobs" / name
    if folder.exists():
        log.info("this job is already done")
        return
    with _building(folder) as output:
        step.run_job(task, plan.round, output)


def balance(weights: Mapping[str, float], most_jobs: int) -> list[Task]:
    """Deal the heaviest first, each to the job with least so far. No job is left empty."""
    jobs: list[tuple[float, int, Task]] = [(0, index, []) for index in range(min(most_jobs, len(weights)))]
    for name in sorted(weights, key=lambda name: (-weights[name], name)):
        load, index, task = jobs[0]
        task.append(name)
        heapq.heapreplace(jobs, (load + weights[name] + 1e-3, index, task))
    return sorted(sorted(task) for _, _, task in jobs)


def _make_plan(step: Step, inputs: dict[str, Any], round_: int, most_jobs: int) -> Plan:
    """Once some are done, the last plan's jobs stand while they are valid: another split would lose them all."""

    def name_of(task: Task) -> str:
        return key_of([step.job_inputs(inputs, task), task, round_])

    work, earlier = step.work(), _last_plan(step).jobs
    kept = {name: task for name, task in earlier.items() if work.keys() >= set(task) and name_of(task) == name}
    if not any((step.folder / "jobs" / name).exists() for name in kept):
        kept = {}
    rest = {item: work[item] for item in work.keys() - {item for task in kept.values() for item in task}}
    return Plan(round_, kept | {name_of(task): task for task in balance(rest, most_jobs)})


def _last_plan(step: Step) -> Plan:
    path = step.folder / "jobs" / "plan.json"
    return Plan(**json.loads(read_text(path))) if path.exists() else Plan(0, {})


def remove_leftovers(step: Step, round_: int) -> None:
    """Keep only a round's result, and the jobs that it points into."""
    jobs = _last_plan(step).jobs if step.keeps_jobs and step.rounds() else {}
    kept = {step.round_folder(round_).name, *jobs}
    for folder in [folder for folder in step.folder.glob("jobs/*/") if folder.name not in kept]:
        discard(folder)


def discard(folder: Path) -> None:
    """Rename first: a half-removed job would pass for a finished one."""
    if folder.exists():
        shutil.rmtree(folder.rename(folder.with_name(f".{os.urandom(6).hex()}.old")), ignore_errors=True)


@contextmanager
def _building(folder: Path) -> Iterator[Path]:
    temporary = folder.with_name(f".{os.urandom(6).hex()}.part")
    temporary.mkdir(parents=True)
    try:
        yield temporary
        temporary.rename(folder)
    except OSError as error:
        error.filename = error.filename or str(folder)  # A full disk names no file.
        raise
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
