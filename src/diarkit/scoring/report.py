"""Scores as a table or as JSON: per recording and pooled, always with their protocol."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict

from diarkit.scoring.figures import Protocol, Score

# A Score's attribute, its heading and its decimals in the table.
_COLUMNS = (
    ("der", "DER%", 2),
    ("miss", "miss%", 2),
    ("false_alarm", "false%", 2),
    ("confusion", "conf%", 2),
    ("jer", "JER%", 2),
    ("acp", "ACP", 3),
    ("asp", "ASP", 3),
    ("k", "K", 3),
    ("speaker_time", "seconds", 1),
    ("reference_speakers", "ref", 0),
    ("hypothesis_speakers", "hyp", 0),
)


def describe_protocol(protocol: Protocol, has_uem: bool, across_recordings: bool = False) -> str:
    overlap = "left out" if protocol.skip_overlap else "scored"
    region = "inside the UEM" if has_uem else "no UEM, so from 0 to the last time on either side"
    pairing = "; one pairing of speakers for all recordings" * across_recordings
    return f"collar {protocol.collar:g} s on each side; overlap {overlap}; {region}{pairing}"


def format_table(scores: Mapping[str, Score], protocol: Protocol, has_uem: bool, joint: Score | None = None) -> str:
    """`joint` is the score of the whole set, if its speakers were paired across recordings."""
    rows = [["recording", *(heading for _, heading, _ in _COLUMNS)]]
    for name, score in [*scores.items(), ("ALL", joint or sum(scores.values(), Score()))]:
        rows.append([name, *(_cell(getattr(score, key), decimals) for key, _, decimals in _COLUMNS)])
    name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]) for name, *cells in rows]
    return "\n".join([f"Protocol: {describe_protocol(protocol, has_uem, joint is not None)}", *lines, ""])


def format_json(scores: Mapping[str, Score], protocol: Protocol, has_uem: bool, joint: Score | None = None) -> str:
    across = joint is not None
    rules = {**asdict(protocol), "uem": has_uem, **({"across_recordings": True} if across else {})}
    report = {
        **_figures(joint or sum(scores.values(), Score())),
        "protocol": {**rules, "description": describe_protocol(protocol, has_uem, across)},
        "recordings": {name: _figures(score) for name, score in scores.items()},
    }
    return json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def _cell(value: float, decimals: int) -> str:
    return "-" if math.isnan(value) else f"{value:z.{decimals}f}"


def _figures(score: Score) -> dict[str, float | None]:
    keys = [*(key for key, _, _ in _COLUMNS), "miss_time", "false_alarm_time", "confusion_time"]
    return {key: None if math.isnan(value := getattr(score, key)) else round(value, 6) for key in keys}
