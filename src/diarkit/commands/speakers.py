"""Look into an index that `diarkit diarize --index FILE` made, and correct it. Tables are tab-separated.

examples:
  diarkit speakers people.db list
  diarkit speakers people.db rename person3 "Ann Lee"
  diarkit speakers people.db find "Ann Lee"
  diarkit speakers people.db find --like ann.wav
"""

import argparse
import csv
import logging
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from diarkit.api.diarizer import Diarizer
from diarkit.cli.options import add_config_options, assignments
from diarkit.formats.csv import inert
from diarkit.speakers.index import SpeakerIndex

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("index", type=Path, metavar="FILE")
    actions = parser.add_subparsers(metavar="ACTION", dest="action", required=True)

    def add(action: str, summary: str, *names: str) -> argparse.ArgumentParser:
        subparser = actions.add_parser(action, help=summary, description=summary)
        for name in names:
            subparser.add_argument(name.lower(), metavar=name)
        return subparser

    add("list", "print each person's talk time and recordings")
    add("rename", "give a person a name", "OLD", "NEW")
    add("merge", "make two people one, called A; or called B, if only B has a real name", "A", "B")
    add("forget", "erase a person's name, voice and turns", "NAME")
    find = add("find", "print a person's turns")
    who = find.add_mutually_exclusive_group(required=True)
    who.add_argument("name", nargs="?", metavar="NAME")
    who.add_argument("--like", type=Path, metavar="AUDIO", help="a sample of the voice")
    add_config_options(find)
    find.add_argument("--model", type=Path, metavar="DIR", help="the trained model that made the index, if any")
    find.set_defaults(config=None)


def run(arguments: argparse.Namespace) -> None:
    index = SpeakerIndex(arguments.index, create=False)
    match arguments.action:
        case "list":
            rows = ((name, f"{seconds:.1f}", " ".join(places)) for name, seconds, places in index.people())
            _print_table(("speaker", "talk_time", "recordings"), rows)
        case "rename":
            index.rename(arguments.old, arguments.new)
        case "merge":
            log.info("they are now one person, %s", index.merge(arguments.a, arguments.b))
        case "forget":
            index.forget(arguments.name)
        case "find":
            turns = [turn for name in _wanted(index, arguments) for turn in index.find(name)]
            _print_table(
                ("recording", "start", "end", "speaker", "audio"),
                (
                    (where, f"{start:.3f}", f"{end:.3f}", who, str(audio or ""))
                    for where, start, end, who, audio in turns
                ),
            )


def _wanted(index: SpeakerIndex, arguments: argparse.Namespace) -> list[str]:
    if arguments.like is None:
        return [arguments.name]
    diarizer = Diarizer(arguments.config or index.preset, arguments.model, assignments(arguments))
    scores = index.like(arguments.like, diarizer)
    alike = ", ".join(f"{name} (score {score:.1f})" for name, score in scores.items())
    log.info("%s: sounds like %s", arguments.like, alike or "nobody in the index")
    return list(scores)


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    writer = csv.writer(sys.stdout, delimiter="\t", lineterminator="\n")
    writer.writerows([header, *(map(inert, row) for row in rows)])
