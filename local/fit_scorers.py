#!/usr/bin/env python3
"""Fit an embedding's entry of scorers.json, and judge its merging by leaving one source of recordings out at a time.

Each SOURCE is NAME=PATTERN, for audio files with references beside them. A file with no reference is one person's.
Every recording is used at several small shifts in time. Harder cases are made from them too, and are left out with
their source: each person alone with the pauses kept, everything through a telephone line, and with --join, a source's
recordings end to end. The sources of --join also give the weights and thresholds for matching across recordings.
It prints the weights fitted without each source, a table, and the entry fitted to all.

example:
  local/fit_scorers.py --config accurate calls='calls/*.flac' stories='stories/*.opus' --join calls
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scorer_cases import RATE, Case, all_cases

from diarkit.algorithms.scorer import Scorer, Voices
from diarkit.api.outcome import result_of
from diarkit.audio.reader import from_samples
from diarkit.cli.options import add_config_options, assignments
from diarkit.cli.script import script_parser
from diarkit.config.settings import Settings
from diarkit.corpora.conversations import speech_of_each
from diarkit.errors import DiarkitError, reporting_to_stderr
from diarkit.fitting.recogniser_fitting import Archive, fit_recogniser
from diarkit.fitting.scorer_fitting import PURE, Example, example_of, fit_scorer
from diarkit.models.embeddings import Embeddings
from diarkit.models.model import Model
from diarkit.models.scorers import Scorers, format_scorer, read_entries, write_entries
from diarkit.scoring import Protocol, Score, score_recording
from diarkit.stages import merging
from diarkit.stages.method import Products
from diarkit.stages.pipeline import plan
from diarkit.stages.presets import load_settings
from diarkit.stages.speaker_voices import describer_for
from diarkit.threads import one_thread


class Clustered(NamedTuple):
    case: Case
    products: Products
    example: Example

    def merged(self, scorer: Scorer, known_count: bool = False) -> Products:
        count = {"num_speakers": len({turn.speaker for turn in self.case.reference})} if known_count else {}
        return {
            **self.products,
            **merging.merge({**self.products, **count}, settings, self.example.description, scorer),
        }


def clustered(case: Case, settings: Settings, model: Model) -> tuple[str, Clustered] | None:
    products = {"audio": from_samples(case.samples, RATE)}
    if arguments.oracle_speech and "one person" not in case.kind:
        products["oracle_speech"] = [turn[:2] for turn in case.reference]
    for task in (task for task in plan(settings) if task.stage < merging.STAGE.name):
        products |= task.run(products, model)
        if arguments.as_external and "embeddings" in task.method.writes and "embeddings" in products:
            products["embeddings"] = Embeddings.external(products["embeddings"].vectors)
    if "labels" not in products:
        return None
    identity, description = describer.identity(products, model), describer.describe(products, settings, model)
    kept = {name: products[name] for name in products.keys() & {*plan(settings)[-1].reads, "frames"}}
    return identity, Clustered(case._replace(samples=None), kept, example_of(products, description, case.reference))


def judged(each: Clustered, scorer: Scorer, known_count: bool) -> Score:
    products = each.merged(scorer, known_count)
    turns = result_of("", products | plan(settings)[-1].run(products, model)).turns
    return score_recording(each.case.reference, turns, each.case.regions, Protocol())


def fitted(cases: list[Clustered], start: Scorer) -> Scorer:
    sources = defaultdict(list)
    for each in cases:
        sources[each.case.source].append(each.example)
    return fit_scorer(sources, start)


def archives(cases: list[Clustered], scorer: Scorer) -> Iterator[Archive]:
    """The speakers who are found and are one person, for each source, line and shift."""
    groups = defaultdict(list)
    for recording, each in enumerate(cases):
        if each.case.source in arguments.join and each.case.kind in ("", "by telephone"):
            products, people = each.merged(scorer), list(speech_of_each(each.case.reference))
            truth = example_of(products, each.example.description, each.case.reference).truth
            for voice, seconds in zip(products["speaker_voices"], truth, strict=False):
                if seconds.max() > PURE * seconds.sum():
                    groups[each.case.source, each.case.kind, each.case.shift].append(
                        (voice, people[seconds.argmax()], recording)
                    )
    for rows in groups.values():
        table, people, recordings = map(np.array, zip(*rows, strict=True))
        yield Archive(Voices(table[:, 2:], table[:, 0], table[:, 1]), people, recordings)


def entry_for(cases: list[Clustered], start: Scorer) -> dict[str, object]:
    scorer = fitted(cases, start)
    entry = {"merging": scorer.weights}
    if found := fit_recogniser(list(archives(cases, scorer))):
        entry["matching"] = {"weights": found.scorer.weights, "to_link": found.to_link, "to_name": found.to_name}
    return entry


parser = script_parser(__doc__)
parser.add_argument("sources", nargs="+", metavar="SOURCE")
add_config_options(parser)
parser.add_argument("--model", type=Path, metavar="DIR")
parser.add_argument("--without", nargs="+", default=[], metavar="NAME=DIR", help="models not trained on a source")
parser.add_argument("--shifts", type=float, nargs="+", default=[0, 0.09, 0.19], metavar="SECONDS")
parser.add_argument("--join", nargs="+", default=[], metavar="NAME", help="sources whose names are the same people")
parser.add_argument("--cut", nargs="+", default=[], metavar="NAME", help="sources to cut each person out of")
parser.add_argument("--pool", nargs="+", default=[], metavar="NAME", help="sources to give one more row together")
parser.add_argument("--oracle-speech", action="store_true", help="take the speech regions from the references")
parser.add_argument("--as-external", action="store_true", help="treat the embeddings as another tool's")
parser.add_argument("--update", type=Path, metavar="FILE", help="a scorers.json to put the entry in")
arguments = parser.parse_args()

with reporting_to_stderr(), one_thread():
    settings = load_settings(arguments.config, assignments(arguments))
    model = Model(arguments.model, settings)
    if not (describer := describer_for(settings)):
        raise DiarkitError(f"{arguments.config}: has no embeddings to fit a scorer to")
    entries = read_entries(arguments.update) if arguments.update else {}
    made = all_cases(
        dict(each.split("=", 1) for each in arguments.sources), arguments.shifts, arguments.join, arguments.cut
    )
    unheard = {name: Model(Path(folder), settings) for name, folder in (each.split("=") for each in arguments.without)}
    found = (clustered(case, settings, unheard.get(case.source, model)) for case in made)
    identities, cases = zip(*filter(None, found), strict=True)
    start = model[Scorers].for_model(identities[0], settings["plda.scorer"])

    rows = defaultdict(list)
    for source in dict.fromkeys(each.case.source for each in cases):
        scorer = fitted([each for each in cases if each.case.source != source], start)
        print(f"without {source}: {format_scorer(identities[0], scorer)}")
        for each in (each for each in cases if each.case.source == source):
            for name in [source, *[" + ".join(arguments.pool)] * (source in arguments.pool)]:
                rows[name, each.case.kind].append((judged(each, scorer, False), judged(each, scorer, True)))
    print(
        "| left out | as | DER | miss | false alarm | confusion | count right | DER, count known |",
        "|---" * 8 + "|",
        sep="\n",
    )
    for (source, kind), pairs in sorted(rows.items()):
        total, counted = (sum(column, Score()) for column in zip(*pairs, strict=True))
        right = sum(score.hypothesis_speakers == score.reference_speakers for score, _ in pairs)
        figures = (f"{figure:.1f}" for figure in (total.der, total.miss, total.false_alarm, total.confusion))
        print(f"| {source}", kind, *figures, f"{right} of {len(pairs)}", f"{counted.der:.1f} |", sep=" | ")
    entry = entry_for(list(cases), start)
    print(f"\n{json.dumps({identities[0]: entry})}")
    if arguments.update:
        write_entries(arguments.update, entries | {identities[0]: entries.get(identities[0], {}) | entry})
