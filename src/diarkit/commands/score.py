"""Compare turns with a reference: DER and its parts, JER and purity, per recording and pooled.

example:
  diarkit score --ref labels/ --hyp out/ --uem labels/
"""

import argparse
from pathlib import Path

from diarkit.formats.rttm import nested_results, read_reference, read_rttm, read_uem
from diarkit.scoring import Protocol, score_corpus
from diarkit.scoring.report import format_json, format_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ref", type=Path, required=True, help="the true turns: an RTTM file or a folder of them")
    parser.add_argument("--hyp", type=Path, required=True, help="the turns to judge: an RTTM file or a folder of them")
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
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")


def run(arguments: argparse.Namespace) -> None:
    protocol = Protocol(arguments.collar, arguments.skip_overlap)
    nested = nested_results(arguments.hyp)
    hypotheses = read_rttm(arguments.hyp, nested)
    nested |= hypotheses.keys()
    references, noscore = read_reference(arguments.ref, nested)
    uem = read_uem(arguments.uem, nested) if arguments.uem else None
    scores = score_corpus(references, hypotheses, uem, protocol, noscore)
    report = format_json if arguments.json else format_table
    print(report(scores, protocol, uem is not None), end="")
