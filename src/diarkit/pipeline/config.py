"""Settings from the defaults, a preset or YAML file, and overrides, each checked by name."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, get_args, get_type_hints

from diarkit.errors import DiarkitError
from diarkit.limits import MAX_SPEAKERS
from diarkit.paths import RECIPE
from diarkit.pipeline.settings import Settings

PRESETS = RECIPE / "conf"
SECTIONS = get_type_hints(Settings)
KINDS = {f"{name}.{key}": kind for name, section in SECTIONS.items() for key, kind in section.__annotations__.items()}
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# Values by dotted name, such as "vb.fa".
Values = dict[str, Any]


def load_settings(
    config: str | os.PathLike[str] | Settings = "default", overrides: Mapping[str, object] | None = None
) -> Settings:
    values = to_values(config) if isinstance(config, Settings) else _defaults() | _read_config(find_config(config))
    return from_values(values | {key: parse_value(key, value) for key, value in (overrides or {}).items()})


def count_overrides(exactly: int | None, at_least: int | None, at_most: int | None) -> Values:
    if exactly is not None:
        if at_least is not None or at_most is not None:
            raise DiarkitError("give the number of speakers or its limits, not both")
        at_least = at_most = exactly
    limits = {"speakers.min": at_least, "speakers.max": at_most}
    for limit in limits.values():
        if limit is not None and limit not in range(1, MAX_SPEAKERS + 1):
            raise DiarkitError(f"a number of speakers must be from 1 to {MAX_SPEAKERS}, not {limit!r}")
    return {key: int(limit) for key, limit in limits.items() if limit is not None}


def audio_overrides(channel: int | None, track: int | None) -> Values:
    chosen = {name: number for name, number in (("channel", channel), ("track", track)) if number is not None}
    values = {f"audio.{name}": parse_value(f"audio.{name}", number) for name, number in chosen.items()}
    for name in chosen:
        if values[f"audio.{name}"] == 0:
            raise DiarkitError(f"there is no {name} 0: {name}s are counted from 1")
    return values


def find_config(config: str | os.PathLike[str]) -> Path:
    presets = {path.stem: path for path in PRESETS.glob("*.yaml")}
    if isinstance(config, str) and config in presets:
        return presets[config]
    if not Path(config).exists():
        raise DiarkitError(f"{config}: neither a file nor a preset ({', '.join(sorted(presets))})")
    return Path(config)


def to_values(settings: Settings) -> Values:
    return {
        f"{name}.{key}": value for name, section in vars(settings).items() for key, value in section._asdict().items()
    }


def from_values(values: Values) -> Settings:
    settings = Settings(
        **{name: section(*(values[f"{name}.{key}"] for key in section._fields)) for name, section in SECTIONS.items()}
    )
    for conflict in _conflicts(settings):
        raise DiarkitError(f"settings: {conflict}")
    return settings


def parse_value(key: str, value: object) -> Any:
    if key not in KINDS:
        raise DiarkitError(f"unknown setting '{key}'; the nearest is '{_nearest(str(key), KINDS)}'")
    kind, text = KINDS[key], str(value).strip()
    if kind is bool or not hasattr(kind, "__metadata__"):
        choices = BOOLEANS if kind is bool else {str(choice): choice for choice in get_args(kind)}
        if text.lower() not in choices:
            nearest = _nearest(text, choices)
            raise DiarkitError(f"{key} cannot be {text!r}; the nearest of {', '.join(choices)} is '{nearest}'")
        return choices[text.lower()]
    number_type, (low, high) = get_args(kind)
    try:
        number = number_type(text)
    except ValueError:
        raise DiarkitError(f"{key} must be a {'whole ' * (number_type is int)}number, not {text!r}") from None
    if not low <= number <= high:
        nearest_number = high if number > high else low
        raise DiarkitError(f"{key} must be from {low:g} to {high:g}, not {text}; the nearest is {nearest_number:g}")
    return number


def differences(settings: Settings, base: Settings) -> dict[str, Any]:
    known = to_values(base)
    return {name: value for name, value in to_values(settings).items() if value != known[name]}


def format_config(values: Values) -> str:
    lines, current = [], ""
    for name in (name for name in KINDS if name in values):
        section, key = name.split(".")
        lines += [f"{section}:\n"] * (section != current) + [f"  {key}: {str(values[name]).lower()}\n"]
        current = section
    return "".join(lines)


@cache
def _defaults() -> Values:
    return _read_config(PRESETS / "default.yaml")


def _read_config(path: Path) -> Values:
    from diarkit.formats.yaml_settings import read_yaml_settings  # The recipe's jobs get their settings ready-made.

    values: Values = {}
    for place, key, text in read_yaml_settings(path):
        if not text and key in SECTIONS:
            continue  # a heading whose lines are all commented out
        try:
            value = parse_value(key, text)
        except DiarkitError as error:
            raise DiarkitError(f"{place}: {error}") from None
        if values.setdefault(key, value) != value:
            raise DiarkitError(f"{place}: {key} is set twice")
    return values


def _nearest(word: str, words: Iterable[str]) -> str:
    from difflib import get_close_matches

    return get_close_matches(word, list(words), n=1, cutoff=0)[0]


def _conflicts(settings: Settings) -> Iterator[str]:
    if settings.speakers.min > settings.speakers.max:
        yield f"at least {settings.speakers.min} speakers, but at most {settings.speakers.max}"
    if settings.mfcc.cepstra > settings.mfcc.bands:
        yield "mfcc.cepstra cannot exceed mfcc.bands"
    if settings.train_ivector.speaker_factors > settings.train_ivector.factors:
        yield "train_ivector.speaker_factors cannot exceed train_ivector.factors"
    if settings.audio.channel and settings.audio.speaker_per_channel:
        yield "pick one channel or take each as a speaker, not both"
    if settings.embeddings.method == "off" and settings.counting_stage != "bic":
        yield "VB and PLDA need embeddings, but embeddings.method is off"
    if settings.bic.method == "off" and settings.vb.start == "cosine":
        yield "vb.start cosine needs clusters, but bic.method is off"
    if settings.bic.method == "off" and settings.vb.start == "off":
        yield "bic.method and vb.start are both off, so nothing forms the first clusters"
