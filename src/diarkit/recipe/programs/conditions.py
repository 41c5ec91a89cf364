"""The condition under which an experiment was scored, and the scores that it keeps of each condition.

`EXP/conditions/<number>_<key>/` holds the `scores.txt`, `scores.json` and `rttm` of one condition.
"""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from diarkit import __version__
from diarkit.config.settings import SCORING, Settings
from diarkit.errors import DiarkitError
from diarkit.files.json_text import read_json
from diarkit.files.keys import content_key, key_of
from diarkit.files.text import publishing, write_text
from diarkit.paths import RECIPE
from diarkit.recipe.experiment import REQUEST, Experiment
from diarkit.recipe.lookup import STAND_INS
from diarkit.recipe.migration import RELEASED_DEFAULTS
from diarkit.recipe.stamps import RTTM, stamp_in
from diarkit.recipe.step import number_of
from diarkit.stages.pipeline import STAGES, plan
from diarkit.stages.presets import KINDS, PRESETS, RETIRED, load_settings

Condition: TypeAlias = dict[str, Any]
Report: TypeAlias = dict[str, Any]  # what scores.json holds

KEPT, SCORES = "conditions", "09_scoring"


def condition_of(experiment: Experiment, version: str = __version__) -> Condition:
    request, prepared = experiment.request, experiment.folder / "00_prepare"
    preset, changes = _nearest_preset(request.values)
    model_keys = [needs["depends"].get("the model") for needs in request.needs.values() if needs]
    is_counted = request.values["speakers.min"] == request.values["speakers.max"]
    return {
        "version": version,
        "preset": preset,
        "settings": changes,
        "model": request.model,
        "model_digest": key_of(model_keys)[:8] if request.model and request.needs else None,
        "speech_given": request.speech or (request.data if (prepared / "segments").exists() else None),
        "count_given": is_counted or (prepared / "reco2num_spk").exists(),
        "own_files": dict(_own_files(experiment)),
    }


def phrases(condition: Condition) -> list[str]:
    digest = f" ({condition['model_digest']})" * bool(condition["model_digest"])
    return [
        f"diarkit {condition['version']}",
        f"preset {condition['preset']}",
        *(
            f"{name}={json.dumps(value, ensure_ascii=False).strip(chr(34))}"
            for name, value in condition["settings"].items()
        ),
        f"model {condition['model']}{digest}" if condition["model"] else "shipped model",
        f"speech given by {condition['speech_given']}" if condition["speech_given"] else "speech detected",
        "count given" if condition["count_given"] else "count estimated",
        *(f"your {name} ({key})" for name, key in condition["own_files"].items()),
    ]


def keep(experiment: Path, report: Report, table: Path, rttm: Path) -> None:
    """Scores replace only those of the same condition. A folder counts once it has its scores.json."""
    key, folders = key_of(report["condition"])[:8], list(experiment.glob(f"{KEPT}/*/"))
    number = 1 + max([0, *(number_of(folder.name) for folder in folders)])
    folder = next((own for own in folders if own.name.endswith(key)), experiment / KEPT / f"{number}_{key}")
    for source, name in ((table, "scores.txt"), (rttm, "rttm")):
        if source.is_file():
            with publishing(folder / name) as temporary:
                shutil.copyfile(source, temporary)
    write_text(folder / "scores.json", json.dumps(report, indent=2, ensure_ascii=False) + "\n")


def keep_unlabelled_scores(folder: Path) -> None:
    """Release 0.1.0 neither stated conditions nor kept scores. Its request tells, so call this before that changes."""
    with suppress(DiarkitError):  # What is damaged must not stop the run that mends it.
        if report := _unlabelled_report(folder):
            keep(folder, report, folder / SCORES / "scores.txt", folder / "rttm")


def reports_in(folder: Path) -> list[tuple[Path, Report]]:
    """Those of an experiment, oldest first, or the one in a folder of scores. Each comes with its file."""
    files = sorted(folder.glob(f"{KEPT}/*/scores.json"), key=lambda file: number_of(file.parent.name))
    reports = [(file, _read(file)) for file in files or folder.glob("scores.json")]
    if latest := _unlabelled_report(folder):
        others = [(file, own) for file, own in reports if own.get("condition") != latest["condition"]]
        return [*others, (folder / SCORES / "scores.json", latest)]
    if not reports:
        folder.stat()
        raise DiarkitError(f"{folder}: holds no scores; expected an experiment that has been run with a reference")
    return reports


def _unlabelled_report(folder: Path) -> Report | None:
    file = folder / SCORES / "scores.json"
    if not (file.exists() and (folder / REQUEST).exists()) or "condition" in (report := _read(file)):
        return None
    version = stamp_in(file.parent).inputs.get("diarkit", "of unknown version")
    return report | {"condition": condition_of(Experiment.open(folder), version)}


def _read(file: Path) -> Report:
    with suppress(ValueError):
        if isinstance(report := read_json(file), dict):
            return report
    raise DiarkitError(f"{file}: damaged; it is not the JSON of scores")


def current_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """A stored request has every setting. Those that were the release's defaults follow today's."""
    if "plda.crowd" not in values:
        return dict(values)
    is_default = values["plda.method"] == "cosine"
    return {
        name: value
        for name, value in values.items()
        if name not in RETIRED and not (is_default and RELEASED_DEFAULTS.get(name) == value)
    }


def _nearest_preset(values: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """A YAML file may change or be lost, so a condition is told from the shipped preset that it differs least from."""
    known = {name: value for name, value in current_values(values).items() if name in KINDS}
    settings = load_settings(overrides=known)
    used = {*SCORING, *(stage.choice for stage in STAGES), *(name for task in plan(settings) for name in task.settings)}

    def changes(preset: Settings) -> dict[str, Any]:
        return {name: value for name, value in settings.differences(preset).items() if name in used & known.keys()}

    presets = [(path.stem, changes(load_settings(path.stem))) for path in sorted(PRESETS.glob("*.yaml"))]
    return min(presets, key=lambda pair: (len(pair[1]), pair[0] != "default"))


def _own_files(experiment: Experiment) -> Iterator[tuple[str, str]]:
    """The files that a user swapped in or edited, and steps that are not ours, each with a digest."""
    for folder in sorted(path.parent for path in experiment.folder.glob("*/stamp.json")):
        stamp = stamp_in(folder)
        if number_of(folder.name) < number_of(SCORES) and (folder in experiment.stages or not experiment.stages):
            for name in sorted({*stamp.outputs, "overlap", *STAND_INS}):
                if (name == RTTM or not name.startswith("../")) and stamp.is_edited(name):
                    yield "rttm" if name == RTTM else f"{folder.name}/{name}", str(stamp.content(name))[:8]
    for script in map(Path, experiment.request.steps):
        ours = RECIPE / "steps" / script.name
        if script.is_file() and not (ours.is_file() and content_key(ours) == content_key(script)):
            yield script.name, content_key(script)[:8]
