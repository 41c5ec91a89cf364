"""Scoring, for the API and the command."""

import os
from numbers import Real
from pathlib import Path
from typing import NamedTuple

from diarkit.api.turn_inputs import NO_ID, FilePath, Recordings, as_recordings
from diarkit.errors import DiarkitError, as_diarkit_errors, require_type
from diarkit.formats.rttm import Regions, read_uem
from diarkit.formats.turn_files import nested_results, read_reference_turns, read_turns
from diarkit.scoring import Protocol, Score, score_across_recordings, score_corpus


class Scores(NamedTuple):
    recordings: dict[str, Score]
    total: Score


@as_diarkit_errors()
def score(
    reference: FilePath | Recordings,
    hypothesis: FilePath | Recordings,
    *,
    uem: FilePath | None = None,
    collar: float | None = None,
    skip_overlap: bool = False,
    across_recordings: bool = False,
) -> Score:
    """The pooled figures of `diarkit score`, such as `der` and `jer`.

    Each side is a file or folder, a result, a list of results, a list of turns, or a dictionary of either by id.
    """
    require_type("a path", str | os.PathLike | None, uem=uem)
    require_type("a number", Real | None, collar=collar)
    protocol = Protocol(Protocol().collar if collar is None else collar, skip_overlap)
    return compare(reference, hypothesis, uem, protocol, across_recordings).total


def compare(
    reference: FilePath | Recordings,
    hypothesis: FilePath | Recordings,
    uem: FilePath | None,
    protocol: Protocol,
    across_recordings: bool,
) -> Scores:
    if isinstance(hypothesis, str | os.PathLike):
        hypotheses = read_turns(Path(hypothesis), nested := nested_results(Path(hypothesis)))
    else:
        hypotheses, nested = as_recordings(hypothesis, "hypothesis"), set()
    nested |= hypotheses.keys()
    noscore: Regions = {}
    if isinstance(reference, str | os.PathLike):
        references, noscore = read_reference_turns(Path(reference), nested)
    else:
        references = as_recordings(reference, "reference")
    for one, other in ((references, hypotheses), (hypotheses, references)):
        if NO_ID in one:  # Bare turns are about the other side's recording.
            if len(other) > 1:
                raise DiarkitError("a list of turns has no id to pick one of several recordings by; give a dictionary")
            one[next(iter(other), NO_ID)] = one.pop(NO_ID)
    regions = None if uem is None else read_uem(Path(uem), nested)
    if across_recordings:
        return Scores(*score_across_recordings(references, hypotheses, regions, protocol, noscore))
    scores = score_corpus(references, hypotheses, regions, protocol, noscore)
    return Scores(scores, sum(scores.values(), Score()))
