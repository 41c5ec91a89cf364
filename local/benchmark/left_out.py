#!/usr/bin/env python3
"""Fit a preset's scorer, and judge it by leaving one source of recordings out at a time.

Each SOURCE is NAME=PATTERN, for audio files with references beside them. A file with no reference is one person's.
Every recording is used at several small shifts in time. Harder cases are made from them too, and are left out with
their source: each person alone with the pauses kept, everything through a telephone line, and with --join, a source's
recordings end to end. It prints the weights fitted without each source, a table, and the weights fitted to all,
as `plda.scorer` takes them.

example:
  local/benchmark/left_out.py --config accurate calls='calls/*.flac' stories='stories/*.opus' --join calls
"""

import glob
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from diarkit.algorithms import spans
from diarkit.api.outcome import result_of
from diarkit.audio.reader import from_samples, read_mono
from diarkit.cli.options import add_config_options, assignments
from diarkit.cli.script import script_parser
from diarkit.config.settings import Settings
from diarkit.errors import reporting_to_stderr
from diarkit.fitting.scorer_fitting import Example, example_of, fit_scorer
from diarkit.formats.rttm import read_rttm, read_uem
from diarkit.models.embeddings import Embeddings
from diarkit.models.model import Model
from diarkit.models.scorers import Scorers, format_scorer
from diarkit.scoring import Protocol, Score, score_recording
from diarkit.stages import merging
from diarkit.stages.method import Products
from diarkit.stages.pipeline import plan
from diarkit.stages.presets import load_settings
from diarkit.threads import one_thread
from diarkit.training.simulation.augment import telephone
from diarkit.turn import Turn

RATE = 16000
LEAST_ALONE = 15  # seconds of speech, for a person to be cut out


class Case(NamedTuple):
    source: str
    kind: str
    samples: np.ndarray
    reference: list[Turn]
    regions: list[tuple[float, float]] | None


class Clustered(NamedTuple):
    case: Case
    products: Products
    example: Example


def read_case(source: str, file: Path, shift: float) -> Case:
    samples = read_mono(file, RATE)[round(shift * RATE) :]
    if not file.with_suffix(".rttm").exists():
        return Case(source, "one person", samples, [Turn(0, len(samples) / RATE, file.stem)], None)
    (turns,), uem = read_rttm(file.with_suffix(".rttm")).values(), file.with_suffix(".uem")
    regions = (
        [(max(start - shift, 0), end - shift) for start, end in read_uem(uem)[file.stem]] if uem.exists() else None
    )
    return Case(source, "", samples, moved(turns, -shift), regions)


def moved(turns: list[Turn], seconds: float) -> list[Turn]:
    return [Turn(max(turn.start + seconds, 0), max(turn.end + seconds, 0), turn.speaker) for turn in turns]


def each_alone(case: Case) -> Iterator[Case]:
    def mask(turns: list[Turn], margin: float) -> np.ndarray:
        edges = (np.reshape([turn[:2] for turn in turns], (-1, 2)) + np.array([-margin, margin])) * RATE
        return spans.to_mask(edges.astype(np.int64), len(case.samples))

    for person in sorted({turn.speaker for turn in case.reference}):
        own = [turn for turn in case.reference if turn.speaker == person]
        kept = mask(own, 0.15) & ~mask([turn for turn in case.reference if turn.speaker != person], 0.15)
        if kept.sum() > LEAST_ALONE * RATE:
            yield Case(case.source, "each person alone", case.samples * kept, own, None)


def joined(cases: list[Case]) -> Case:
    starts = np.cumsum([0, *(len(case.samples) / RATE for case in cases)])
    turns = [turn for case, start in zip(cases, starts, strict=False) for turn in moved(case.reference, start)]
    return Case(cases[0].source, "joined", np.concatenate([case.samples for case in cases]), turns, None)


def all_cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for source, _, pattern in (each.partition("=") for each in arguments.sources):
        for shift in arguments.shifts:
            cases = [read_case(source, Path(file), shift) for file in sorted(glob.glob(pattern))]  # noqa: PTH207
            yield from cases
            if source in arguments.join:
                yield joined(cases)
            if shift == arguments.shifts[0]:
                for case in cases:
                    line = telephone(case.samples, rng).astype(np.float32)
                    yield case._replace(kind=f"{case.kind} by telephone".strip(), samples=line)
                    yield from each_alone(case) if source in arguments.cut else ()


def clustered(case: Case, settings: Settings, model: Model) -> tuple[str, Clustered] | None:
    products = {"audio": from_samples(case.samples, RATE)}
    if arguments.oracle_speech and "one person" not in case.kind:
        products["oracle_speech"] = [turn[:2] for turn in case.reference]
    for task in plan(settings)[:-2]:
        products |= task.run(products, model)
        if arguments.as_external and "embeddings" in task.method.writes and "embeddings" in products:
            products["embeddings"] = Embeddings.external(products["embeddings"].vectors)
    if "labels" not in products:
        return None
    identity, description = merging.describe(products, settings, model)
    kept = {name: products[name] for name in products.keys() & {*plan(settings)[-1].reads, "frames"} - {"embeddings"}}
    return identity, Clustered(case._replace(samples=None), kept, example_of(products, description, case.reference))


def judged(each: Clustered, scorer: object, known_count: bool) -> Score:
    count = {"num_speakers": len({turn.speaker for turn in each.case.reference})} if known_count else {}
    products = {
        **each.products,
        **merging.merge({**each.products, **count}, settings, each.example.description, scorer),
    }
    turns = result_of("", products | plan(settings)[-1].run(products, model)).turns
    return score_recording(each.case.reference, turns, each.case.regions, Protocol())


def fitted(cases: list[Clustered], start: object) -> object:
    sources = defaultdict(list)
    for each in cases:
        sources[each.case.source].append(each.example)
    return fit_scorer(sources, start)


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
arguments = parser.parse_args()

with reporting_to_stderr(), one_thread():
    settings = load_settings(arguments.config, assignments(arguments))
    model = Model(arguments.model, settings)
    unheard = {name: Model(Path(folder), settings) for name, folder in (each.split("=") for each in arguments.without)}
    found = (clustered(case, settings, unheard.get(case.source, model)) for case in all_cases())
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
    print(f"\n{format_scorer(identities[0], fitted(list(cases), start))}")
