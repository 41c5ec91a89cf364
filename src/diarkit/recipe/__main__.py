"""What the shell scripts of the recipe call. They order and submit; this side reads, decides and writes."""

import logging
import sys
from pathlib import Path

from diarkit.errors import logging_to, raise_failures, reporting_to_stderr
from diarkit.recipe import advance as plumbing
from diarkit.recipe.experiment import Experiment, lock
from diarkit.recipe.products import failures_by_stage
from diarkit.recipe.rounds import Plan, run_job
from diarkit.recipe.step import Step
from diarkit.threads import start_with_one_thread


def steps_of(experiment: Experiment) -> dict[str, Step]:
    if experiment.request.train:
        from diarkit.training.steps import training_steps

        return {step.name: step for step in training_steps(experiment)}
    from diarkit.recipe.diarization import diarization_steps

    return {step.name: step for step in diarization_steps(experiment)}


def configure(folder: Path, first_stage: str, *options: str) -> None:
    """Record the request, unless the stages that it would keep do not fit it."""
    from diarkit.recipe.request import parse_request

    lock(folder)
    experiment = Experiment(folder.resolve(), parse_request(options))
    experiment.protect_other_results()
    plumbing.require_finished(list(steps_of(experiment).values())[: int(first_stage)])
    experiment.save()


def advance(folder: Path, name: str, most_jobs: str, launcher: str, tries: str) -> None:
    """Print how many jobs of a stage to run now, and for which round; nothing if it is finished."""
    lock(folder)
    experiment = Experiment.open(folder)

    def next_plan(is_new_run: bool) -> Plan | None:
        steps = steps_of(experiment)
        later = [step for step in steps.values() if step.name > name]
        return plumbing.advance(steps[name], later, int(most_jobs), is_new_run)

    plan = next_plan(is_new_run=tries == "0")
    # Launching a lone job of diarization would mostly take longer than the job.
    if plan and len(plan.jobs) == 1 and not launcher and not experiment.request.train:
        with logging_to(folder / name / "log" / "1.log"):
            job(folder, name, "1")
            logging.getLogger("diarkit").info("# Ended, as a lone job with no launcher")
        plan = next_plan(is_new_run=False)
    if plan:
        print(len(plan.jobs), plan.round)


def require(folder: Path, name: str) -> None:
    """Refuse to run a stage alone if one before it is not finished and fresh."""
    lock(folder)
    plumbing.require_finished(step for step in steps_of(Experiment.open(folder)).values() if step.name < name)


def job(folder: Path, name: str, number: str) -> None:
    run_job(steps_of(Experiment.open(folder))[name], int(number))


def failures(folder: Path, last_stage: str) -> None:
    """List the recordings that failed, and fail if there are any."""
    tables = (table for stage, table in failures_by_stage(folder).items() if int(stage[:2]) <= int(last_stage))
    raise_failures([reason for table in tables for reason in table.values()])


def main() -> None:
    start_with_one_thread()
    actions = {action.__name__: action for action in (configure, advance, require, job, failures)}
    action, folder, *arguments = sys.argv[1:]
    with reporting_to_stderr():
        actions[action](Path(folder), *arguments)


main()
