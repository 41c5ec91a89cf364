#!/usr/bin/env python3
"""Run the paper's experiment on a labelled corpus, and print its two tables as Markdown.

Speech regions come from the reference. DER has a 0.25 s collar and leaves overlap out. Brackets hold 95 % intervals,
by bootstrap over recordings. Speed is seconds of audio a CPU second, decoding included.

example:
  local/paper_experiment.py data/calls
"""

import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

import numpy as np

from diarkit import Diarizer
from diarkit.api.change_points import all_changes
from diarkit.commands.script import script_parser
from diarkit.corpora.corpus import Corpus, Labels, read_labelled
from diarkit.errors import reporting_to_stderr
from diarkit.scoring import Protocol, Score, score_recording
from diarkit.scoring.changes import ChangeScore, score_changes
from diarkit.stages.presets import load_settings

RESAMPLES = 1000
TABLE_1 = {
    "`bic`": ("bic", {}),
    "`bic_plda`": ("bic_plda", {}),
    "`bic_vb_plda`": ("bic_vb_plda", {}),
    "`bic_vb_plda`, Fa = Fb = 1": ("bic_vb_plda", {"vb.fa": 1, "vb.fb": 1, "speakers.usual_speech": 1e6}),
}
TABLE_2 = {f"{start} start": ("bic_vb_plda", {"vb.start": start}) for start in ("random", "cosine")}


def run_system(diarizer: Diarizer, corpus: Corpus, labels: Labels, known_count: bool) -> tuple[list[Score], float]:
    scores, seconds, started = [], 0.0, time.process_time()
    for name, turns in labels.turns.items():
        known = corpus.known(name) | {"oracle_speech": [(turn.start, turn.end) for turn in turns]}
        known.pop("num_speakers", None)
        if known_count:
            known["num_speakers"] = len({turn.speaker for turn in turns})
        result = diarizer.run(name, known, diarizer.settings)
        protocol = Protocol(skip_overlap=True)
        scores.append(
            score_recording(turns, result.turns, labels.uem.get(name), protocol, labels.noscore.get(name, ()))
        )
        seconds += result.duration
    return scores, seconds / (time.process_time() - started)


def with_interval(figure: Callable[..., float], decimals: int, *systems: list[Score]) -> str:
    """Systems are resampled alike, so that their differences are paired."""
    size = len(systems[0])
    draws = [range(size), *np.random.default_rng(0).integers(size, size=(RESAMPLES, size))]
    whole, *resampled = (figure(*(sum((own[index] for index in draw), Score()) for own in systems)) for draw in draws)
    low, high = np.nanpercentile(resampled, [2.5, 97.5])
    return f"{whole:.{decimals}f} [{low:.{decimals}f}, {high:.{decimals}f}]"


def relative_gain(baseline: Score, system: Score) -> float:
    return 100 * (1 - system.der / baseline.der) if baseline.der else np.nan


def main() -> None:
    parser = script_parser(__doc__)
    parser.add_argument("corpus", type=Path, help="a data directory with an `rttm`, or audio with references beside it")
    parser.add_argument("--model", type=Path, metavar="DIR")
    parser.add_argument("--known-count", action="store_true", help="tell the systems the number of speakers")
    arguments = parser.parse_args()
    corpus, labels = read_labelled(arguments.corpus)
    labels.turns = {name: turns for name, turns in labels.turns.items() if name in corpus.sources}

    runs = {}
    for title, table in (("Table 1: system", TABLE_1), ("Table 2: VB's start", TABLE_2)):
        print(f"| {title} | ACP | ASP | K | DER % | speed |\n|---|---|---|---|---|---|")
        for row, (preset, changes) in table.items():
            settings = load_settings(preset, changes)
            if settings not in runs:
                runs[settings] = run_system(Diarizer(settings, arguments.model), corpus, labels, arguments.known_count)
            scores, speed = runs[settings]
            purities = [with_interval(attrgetter(name), 3, scores) for name in ("acp", "asp", "k")]
            print(f"| {row}", *purities, with_interval(attrgetter("der"), 2, scores), f"{speed:.0f} |", sep=" | ")
        print()
    baseline, system = (runs[load_settings(preset)][0] for preset in ("bic_plda", "bic_vb_plda"))
    print(f"VB lowers the baseline's DER by {with_interval(relative_gain, 1, baseline, system)} % relative.")

    settings, found = load_settings("bic_vb_plda"), ChangeScore()
    for name, turns in labels.turns.items():
        found += score_changes(turns, all_changes(corpus.sources[name], settings, with_curve=False).times)
    print(f"Change detection within 0.25 s: precision {found.precision:.2f}, recall {found.recall:.2f}.")


with reporting_to_stderr():
    main()
