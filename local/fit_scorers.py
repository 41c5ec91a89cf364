#!/usr/bin/env python3
"""The yardstick of merging: fit an embedding's scorer without each source of recordings, and judge it on that source.

Each SOURCE is NAME=PATTERN, for audio files with references beside them. A file with no reference is one person's.
Many cases are made of each recording, and are left out with it. A source of --join is also one case, end to end, and
gives the weights and thresholds for matching across recordings.

It prints a table for the terms that need only the embedding's vectors, and one for those that pool the network's
features too. Choose terms by the loss, and confirm by DER, which one wrong count moves by points. Last comes the entry
of scorers.json, fitted to all sources. To try other terms, give them with --set plda.scorer='IDENTITY TERM=WEIGHT...'.

example:
  local/fit_scorers.py --config accurate calls='calls/*.flac' stories='stories/*.opus' --join calls
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scorer_cases import CONDITIONS, RATE, Case, all_cases

from diarkit.algorithms.scorer import Scorer, Voices
from diarkit.api.outcome import result_of
from diarkit.audio.reader import from_samples
from diarkit.cli.options import add_config_options, assignments
from diarkit.cli.script import script_parser
from diarkit.corpora.conversations import speech_of_each
from diarkit.errors import DiarkitError, reporting_to_stderr
from diarkit.fitting.recogniser_fitting import Archive, fit_recogniser
from diarkit.fitting.scorer_fitting import PURE, Example, example_of, fit_scorer, loss_of
from diarkit.models.embeddings import Embeddings
from diarkit.models.model import Model
from diarkit.models.scorers import POOLED, SETTING, Scorers, read_entries, write_entries
from diarkit.scoring import Protocol, Score, score_recording
from diarkit.stages import merging
from diarkit.stages.cluster_voices import pooled_network
from diarkit.stages.method import Products
from diarkit.stages.pipeline import plan
from diarkit.stages.presets import load_settings
from diarkit.stages.speaker_voices import describer_for
from diarkit.threads import one_thread

MUCH_WORSE = 10  # points of DER
FOR_MATCHING = ("whole", "after silence", "telephone")


class Clustered(NamedTuple):
    case: Case
    products: Products
    example: Example
    identity: str
    network: str | None


class Verdict(NamedTuple):
    case: Case
    loss: np.ndarray  # as `loss_of` gives it
    score: Score
    counted: Score  # with the true count given


class Yardstick:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, self.settings = arguments, load_settings(arguments.config, assignments(arguments))
        self.model, self.tasks = Model(arguments.model, self.settings), plan(self.settings)
        self.unheard = {name: Model(Path(folder), self.settings) for name, folder in map(named, arguments.without)}
        self.describer = describer_for(self.settings)
        if not self.describer:
            raise DiarkitError(f"{arguments.config}: has no embeddings to fit a scorer to")

    def clustered(self, case: Case) -> Clustered | None:
        products, model = {"audio": from_samples(case.samples, RATE)}, self.unheard.get(case.source, self.model)
        if self.arguments.oracle_speech and case.is_timed:
            products["oracle_speech"] = [turn[:2] for turn in case.reference]
        for task in (task for task in self.tasks if task.stage < merging.STAGE.name):
            products |= task.run(products, model)
            if self.arguments.as_external and "embeddings" in task.method.writes and "embeddings" in products:
                products["embeddings"] = Embeddings.external(products["embeddings"].vectors)
        if "labels" not in products:
            return None
        example = example_of(products, self.describer.describe(products, self.settings, model), case.reference)
        kept = {name: products[name] for name in products.keys() & self.tasks[-1].reads}
        identity = self.describer.identity(products, model)
        return Clustered(case._replace(samples=None), kept, example, identity, pooled_network(products))

    def merged(self, each: Clustered, scorer: Scorer, **known: int) -> Products:
        return each.products | merging.merge(each.products | known, self.settings, each.example.description, scorer)

    def judged(self, each: Clustered, scorer: Scorer) -> Verdict:
        def score(**known: int) -> Score:
            products = self.merged(each, scorer, **known)
            turns = result_of("", products | self.tasks[-1].run(products, self.model)).turns
            return score_recording(each.case.reference, turns, each.case.regions, Protocol())

        count = len({turn.speaker for turn in each.case.reference})
        return Verdict(each.case, loss_of(each.example, scorer), score(), score(num_speakers=count))

    def left_out(self, cases: Sequence[Clustered], start: Scorer) -> Iterator[Verdict]:
        for source in dict.fromkeys(each.case.source for each in cases):
            scorer = fitted([each for each in cases if each.case.source != source], start)
            yield from (self.judged(each, scorer) for each in cases if each.case.source == source)

    def archives(self, cases: Sequence[Clustered], scorer: Scorer) -> Iterator[Archive]:
        """The speakers who are found and are one person, for each source and condition."""
        groups = defaultdict(list)
        for recording, each in enumerate(cases):
            if each.case.source in self.arguments.join and each.case.condition in FOR_MATCHING:
                products, people = self.merged(each, scorer), list(speech_of_each(each.case.reference))
                truth = example_of(products, each.example.description, each.case.reference).truth
                for voice, seconds in zip(products["speaker_voices"], truth, strict=False):
                    if seconds.max() > PURE * seconds.sum():
                        row = voice, people[seconds.argmax()], recording
                        groups[each.case.source, each.case.condition].append(row)
        for rows in groups.values():
            table, people, recordings = map(np.array, zip(*rows, strict=True))
            yield Archive(Voices(table[:, 2:], table[:, 0], table[:, 1]), people, recordings)

    def entry_for(self, cases: Sequence[Clustered]) -> dict[str, object]:
        """Prints the tables on its way."""
        identity, network = cases[0].identity, cases[0].network
        best, entry = self.model[Scorers].for_model(identity, self.settings[SETTING], network), {}
        for start in [self.model[Scorers].for_model(identity), best] if best.needs_pooled else [best]:
            print(f"\nTerms: {', '.join(start.weights)}\n")
            print_table(list(self.left_out(cases, start)))
            scorer = fitted(cases, start)
            entry |= {POOLED: {network: scorer.weights}} if scorer.needs_pooled else {"merging": scorer.weights}
        if found := fit_recogniser(list(self.archives(cases, scorer))):
            entry["matching"] = {"weights": found.scorer.weights, "to_link": found.to_link, "to_name": found.to_name}
        return entry


def named(text: str) -> list[str]:
    return text.split("=", 1)


def fitted(cases: Sequence[Clustered], start: Scorer) -> Scorer:
    sources = defaultdict(list)
    for each in cases:
        sources[each.case.source].append(each.example)
    return fit_scorer(sources, start)


def mean_loss(verdicts: Sequence[Verdict]) -> float:
    """Each source counts alike."""
    sums = defaultdict(int)
    for each in verdicts:
        sums[each.case.source] += each.loss
    losses = [loss / stakes for loss, stakes in sums.values() if stakes]
    return np.mean(losses) if losses else np.nan


def print_table(verdicts: Sequence[Verdict]) -> None:
    """Where a monologue has no times, its pauses would be misses, so only its confusion is counted."""

    def der(scores: Iterator[tuple[Case, Score]]) -> str:
        errors, talk = np.sum([
            ((score.der if case.is_timed else score.confusion) * score.speaker_time, score.speaker_time)
            for case, score in scores
            if score.speaker_time
        ], axis=0)  # fmt: skip
        return f"{errors / talk:.1f}"

    rows = {name: [] for name in dict.fromkeys(each.case.condition for each in verdicts)}
    for each in verdicts:
        for name in (each.case.condition, f"source {each.case.source}", "all"):
            rows.setdefault(name, []).append(each)
    print(f"| left out | loss | DER | count right | DER, count given | {MUCH_WORSE} points worse for it |")
    print("|---" * 6 + "|")
    for name, own in sorted(rows.items(), key=lambda row: (row[0] == "all", row[0].startswith("source "))):
        right = sum(each.score.hypothesis_speakers == each.score.reference_speakers for each in own)
        worse = sum(each.counted.der > each.score.der + MUCH_WORSE for each in own)
        ders = der((each.case, each.score) for each in own), der((each.case, each.counted) for each in own)
        print(
            f"| {name} | {mean_loss(own):.3f} | {ders[0]} | {right} of {len(own)} | {ders[1]} | {worse} |", flush=True
        )


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    add_config_options(parser)
    parser.add_argument("--model", type=Path, metavar="DIR")
    parser.add_argument("--without", nargs="+", default=[], metavar="NAME=DIR", help="models not trained on a source")
    parser.add_argument("--conditions", nargs="+", default=list(CONDITIONS), choices=CONDITIONS, help="default: all")
    parser.add_argument("--join", nargs="+", default=[], metavar="NAME", help="sources whose names are the same people")
    parser.add_argument("--oracle-speech", action="store_true", help="take the speech regions from the references")
    parser.add_argument("--as-external", action="store_true", help="treat the embeddings as another tool's")
    parser.add_argument("--update", type=Path, metavar="FILE", help="a scorers.json to put the entry in")
    arguments = parser.parse_args()

    yardstick, entries = Yardstick(arguments), read_entries(arguments.update) if arguments.update else {}
    made = all_cases(dict(map(named, arguments.sources)), arguments.conditions, arguments.join)
    cases = list(filter(None, map(yardstick.clustered, made)))
    identity, entry = cases[0].identity, yardstick.entry_for(cases)
    print(f"\n{json.dumps({identity: entry})}")
    if arguments.update:
        write_entries(arguments.update, entries | {identity: entries.get(identity, {}) | entry})


if __name__ == "__main__":
    with reporting_to_stderr(), one_thread():
        main()
