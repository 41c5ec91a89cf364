"""Matching of recordings by id, with a warning for each kind of mismatch."""

import logging
from collections.abc import Mapping, Sequence, Set

from diarkit.scoring.figures import Protocol, Score
from diarkit.scoring.recording import Regions, score_recording
from diarkit.turn import Turn

log = logging.getLogger(__name__)

_NAMED_AT_MOST = 10


def score_corpus(
    references: Mapping[str, Sequence[Turn]],
    hypotheses: Mapping[str, Sequence[Turn]],
    uem: Mapping[str, Regions] | None,
    protocol: Protocol,
    noscore: Mapping[str, Regions] | None = None,
) -> dict[str, Score]:
    """Score every recording of the references, in order of id. Pool with `sum(scores.values(), Score())`."""
    _warn("no hypothesis, so all speech is missed", references.keys() - hypotheses.keys())
    _warn("hypothesis but no reference, so not scored", hypotheses.keys() - references.keys())
    if uem is not None:
        _warn("not in the UEM, so scored from 0 to the last time on either side", references.keys() - uem.keys())
        _warn("in the UEM but no reference, so not scored", uem.keys() - references.keys())
    uem, noscore = uem or {}, noscore or {}
    return {
        name: score_recording(
            references[name], hypotheses.get(name, ()), uem.get(name), protocol, noscore.get(name, ())
        )
        for name in sorted(references)
    }


def _warn(problem: str, recordings: Set[str]) -> None:
    if recordings:
        unnamed = len(recordings) - _NAMED_AT_MOST
        names = ", ".join(sorted(recordings)[:_NAMED_AT_MOST])
        log.warning("%s: %s%s", problem, names, f" and {unnamed} more" if unnamed > 0 else "")
