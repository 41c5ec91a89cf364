"""An evaluation as a table or as JSON, always with its protocol."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from diarkit.scoring.bootstrap import RESAMPLES, Interval
from diarkit.scoring.evaluation import FIGURES, Evaluation
from diarkit.scoring.figures import Protocol, Score
from diarkit.scoring.table import Column, Rounded, Table

# By a Score's attribute.
COLUMNS = {
    "der": Column("DER%", 2),
    "miss": Column("miss%", 2),
    "false_alarm": Column("false%", 2),
    "confusion": Column("conf%", 2),
    "jer": Column("JER%", 2),
    "acp": Column("ACP", 3),
    "asp": Column("ASP", 3),
    "k": Column("K", 3),
    "speaker_time": Column("seconds", 1),
    "reference_speakers": Column("ref", 0),
    "hypothesis_speakers": Column("hyp", 0),
}
HEADLINES = ("der", "jer", "acp", "asp", "k")  # Tables have room for the intervals of these.
POOLED_COLUMNS = (Column("recordings", 0), *(COLUMNS[figure] for figure in FIGURES))
_TIMES = ("miss_time", "false_alarm_time", "confusion_time", "purity_time")  # only in JSON
FEW_UNITS = 20
ALL = "ALL"


def describe_protocol(protocol: Protocol, has_uem: bool, across_recordings: bool = False) -> str:
    overlap = "left out" if protocol.skip_overlap else "scored"
    region = "inside the UEM" if has_uem else "no UEM, so from 0 to the last time on either side"
    pairing = "; one pairing of speakers for all recordings" * across_recordings
    return f"collar {protocol.collar:g} s on each side; overlap {overlap}; {region}{pairing}"


def describe_intervals(counts: Sequence[int], drawn: str = "recordings") -> str:
    """`counts` has the number of units behind each row."""
    if max(counts) < 2:
        return ""
    caution = f"; from fewer than {FEW_UNITS} they are too narrow" * any(1 < count < FEW_UNITS for count in counts)
    return f"Intervals: 95 %, by bootstrap over {drawn}{caution}"


def table_of(evaluation: Evaluation, as_text: bool, condition: str = "") -> Table:
    """A row a figure if there are two systems, else a row a group, else a row a recording."""
    groups = [*evaluation.members, None]
    if evaluation.versus:
        table = _comparisons(evaluation, groups)
    elif evaluation.members:
        rows = [[group or ALL, *pooled_cells(evaluation, group)] for group in groups]
        table = Table([Column("group"), *POOLED_COLUMNS], rows)
    else:
        table = _recordings(evaluation, as_text)
    intervals = describe_intervals([evaluation.unit_count(group) for group in groups], evaluation.drawn)
    notes = [f"Protocol: {_protocol(evaluation)}", condition and f"Condition: {condition}", intervals, table.note]
    return table._replace(note=". ".join(filter(None, notes)))


def pooled_cells(evaluation: Evaluation, group: str | None = None) -> list[float | Interval]:
    """Those under `POOLED_COLUMNS`."""
    count = len(evaluation.recordings if group is None else evaluation.members[group])
    intervals = {figure: evaluation.interval(figure, group) for figure in FIGURES}
    return [count, *(own if figure in HEADLINES else own.value for figure, own in intervals.items())]


def _recordings(evaluation: Evaluation, as_text: bool) -> Table:
    columns = [Column("recording"), *COLUMNS.values()]
    rows = [[name, *(getattr(score, key) for key in COLUMNS)] for name, score in evaluation.recordings.items()]
    shown = () if as_text else HEADLINES
    total = [ALL, *(evaluation.interval(key) if key in shown else getattr(evaluation.total, key) for key in COLUMNS)]
    if as_text and evaluation.unit_count() > 1:  # Scripts count this table's fields, so brackets would shift them.
        columns += [Column("DER_low", 2), Column("DER_high", 2)]
        rows, total = [[*row, math.nan, math.nan] for row in rows], [*total, *evaluation.interval()[1:]]
    return Table(columns, [*rows, total])


def _comparisons(evaluation: Evaluation, groups: Sequence[str | None]) -> Table:
    def row(figure: str, group: str | None) -> list[Any]:
        (heading, decimals), (*figures, gain, p) = COLUMNS[figure], evaluation.comparison(figure, group)
        return [
            heading,
            *[group or ALL] * is_grouped,
            *(Rounded(own, decimals or 0) for own in figures),
            gain or math.nan,
            p,
        ]

    is_grouped = len(groups) > 1
    labels = [Column("figure"), *[Column("group")] * is_grouped]
    return Table(
        [*labels, *(Column(name, 0) for name in ("hyp", "versus", "difference")), Column("gain%", 1), Column("p", 3)],
        [row(figure, group) for figure in HEADLINES for group in groups],
        "The difference is hyp minus versus, and its test is paired and two-sided",
    )


def format_json(evaluation: Evaluation, condition: Mapping[str, Any] | None = None) -> str:
    rules = {**asdict(evaluation.protocol), "uem": evaluation.has_uem}
    rules |= {"across_recordings": True} if evaluation.across_recordings else {}
    report = {
        **_pooled(evaluation, evaluation.total, None),
        "protocol": {**rules, "description": _protocol(evaluation)},
        "bootstrap": {"level": 95, "resamples": RESAMPLES, "over": evaluation.drawn, "units": evaluation.unit_count()},
        "condition": condition,
        "groups": {group: _pooled(evaluation, score, group) for group, score in evaluation.groups.items()} or None,
        "recordings": {name: _figures(score) for name, score in evaluation.recordings.items()},
    }
    report = {key: value for key, value in report.items() if value is not None or key in COLUMNS}
    return json.dumps(report, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def parse_json(report: Mapping[str, Any]) -> Evaluation:
    """One system's scores, from what `format_json` wrote. Stored ones may lack `purity_time`."""

    def score(figures: Mapping[str, Any], unknown_weight: float) -> Score:
        own = {key: float(figures[key] or 0) for key in (*COLUMNS, *_TIMES[:3])}
        purity_time = float(figures.get("purity_time", unknown_weight * (figures["acp"] is not None)))
        speakers = int(own["reference_speakers"]), int(own["hypothesis_speakers"])
        times = own["speaker_time"], own["miss_time"], own["false_alarm_time"], own["confusion_time"]
        purities = purity_time, own["acp"] * purity_time, own["asp"] * purity_time
        return Score(*times, *speakers, own["jer"] * speakers[0] / 100, *purities)

    rules, scores = report["protocol"], {name: score(own, 0) for name, own in report["recordings"].items()}
    protocol = Protocol(rules["collar"], rules["skip_overlap"])
    return Evaluation(scores, score(report, 1), protocol, rules["uem"], rules.get("across_recordings", False))


def _protocol(evaluation: Evaluation) -> str:
    return describe_protocol(evaluation.protocol, evaluation.has_uem, evaluation.across_recordings)


def _pooled(evaluation: Evaluation, score: Score, group: str | None) -> dict[str, Any]:
    intervals = {figure: list(map(_number, evaluation.interval(figure, group)[1:])) for figure in FIGURES}
    pooled = {**_figures(score), "intervals": intervals}
    if evaluation.versus:
        pooled["comparison"] = {figure: _record(evaluation.comparison(figure, group)) for figure in FIGURES}
    return pooled


def _record(value: Any) -> Any:
    if isinstance(value, tuple):
        return {name: _record(part) for name, part in value._asdict().items()}  # type: ignore[attr-defined]
    return value and _number(value)


def _figures(score: Score) -> dict[str, Any]:
    return {key: _number(getattr(score, key)) for key in (*COLUMNS, *_TIMES)}


def _number(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 6)
