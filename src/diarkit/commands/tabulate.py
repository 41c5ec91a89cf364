"""Make one table of the scores of several experiments, with a row for each condition that they were run under.

examples:
  diarkit tabulate exp/calls_default exp/calls_bic
  diarkit tabulate exp/calls_* -o results.tex
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from diarkit.cli.table_output import add_output_options, deliver
from diarkit.errors import DiarkitError
from diarkit.export.tables import TABLE_WRITERS
from diarkit.recipe.programs.conditions import phrases, reports_in
from diarkit.scoring.evaluation import Evaluation
from diarkit.scoring.report import POOLED_COLUMNS, describe_intervals, parse_json, pooled_cells
from diarkit.scoring.table import Column, Table


class Row(NamedTuple):
    experiment: str
    phrases: list[str]  # of the condition and the protocol
    evaluation: Evaluation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("experiments", type=Path, nargs="+", metavar="EXP", help="the folder of an experiment")
    add_output_options(parser, TABLE_WRITERS)


def run(arguments: argparse.Namespace) -> None:
    deliver(arguments, TABLE_WRITERS, lambda form: TABLE_WRITERS[form](_table(arguments.experiments)))


def _table(folders: Sequence[Path]) -> Table:
    """What all rows share is said once, in the note."""
    rows = [row for folder in dict.fromkeys(folders) for row in _rows(folder)]
    shared = [phrase for phrase in rows[0].phrases if all(phrase in row.phrases for row in rows)]
    notes = [f"In every row: {'; '.join(shared)}"] * bool(shared)
    notes += filter(None, [_unlike_data(rows), describe_intervals([row.evaluation.unit_count() for row in rows])])
    cells = [
        [name, "; ".join(phrase for phrase in own if phrase not in shared), *pooled_cells(evaluation)]
        for name, own, evaluation in rows
    ]
    return Table([Column("experiment"), Column("condition"), *POOLED_COLUMNS], cells, ". ".join(notes))


def _unlike_data(rows: Sequence[Row]) -> str:
    """Under one protocol, only the reference and the UEM decide how much speech is scored."""
    scored = [(own.protocol, own.recordings) for *_, own in rows]
    if len({frozenset(scores) for _, scores in scored}) > 1:
        return "The rows do not all score the same recordings"
    times = {(rules, tuple(round(scores[key].speaker_time, 2) for key in sorted(scores))) for rules, scores in scored}
    return "The rows do not all have the same reference and UEM" * (len(times) > len(dict(scored)))


def _rows(folder: Path) -> Iterator[Row]:
    for file, report in reports_in(folder):
        try:
            stated = phrases(report["condition"]) if "condition" in report else []
            yield Row(str(folder), stated + report["protocol"]["description"].split("; "), parse_json(report))
        except (KeyError, TypeError, ValueError, AttributeError):
            raise DiarkitError(f"{file}: damaged; it is not the JSON of scores") from None
