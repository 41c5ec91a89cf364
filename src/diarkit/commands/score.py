"""Compare turns with a reference: DER and its parts, JER and purity, per recording and pooled.

example:
  diarkit score --ref labels/ --hyp out/ --uem labels/
"""

import argparse
from pathlib import Path

from diarkit.api.comparison import compare
from diarkit.scoring import Protocol
from diarkit.scoring.report import format_json, format_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ref", type=Path, required=True, help="the true turns: an RTTM or other result file, or a folder"
    )
    parser.add_argument(
        "--hyp", type=Path, required=True, help="the turns to judge: an RTTM or other result file, or a folder"
    )
    parser.add_argument(
        "--uem", type=Path, help="the regions to score: a UEM file or a folder of them (default: 0 to the last time)"
    )
    parser.add_argument(
        "--collar",
        type=float,
        default=Protocol().collar,
        metavar="SECONDS",
        help="time left out on each side of every reference boundary (default: %(default)s)",
    )
    parser.add_argument("--skip-overlap", action="store_true", help="leave out time in which reference turns overlap")
    parser.add_argument(
        "--across-recordings",
        action="store_true",
        help="pair speakers once for the whole set, so that a person must have one name in all recordings",
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def run(arguments: argparse.Namespace) -> None:
    protocol = Protocol(arguments.collar, arguments.skip_overlap)
    across = arguments.across_recordings
    scores, total = compare(arguments.ref, arguments.hyp, arguments.uem, protocol, across)
    report = format_json if arguments.json else format_table
    print(report(scores, protocol, arguments.uem is not None, total if across else None), end="")
