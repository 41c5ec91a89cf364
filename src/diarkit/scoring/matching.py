"""Matching of recordings by id, with a warning for each kind of mismatch."""

import logging
from collections.abc import Callable, Mapping, Sequence, Set

from diarkit.scoring.figures import Protocol, Score
from diarkit.scoring.pooling import score_together
from diarkit.scoring.recording import Alignment, Regions
from diarkit.turn import Turn

log = logging.getLogger(__name__)

_NAMED_AT_MOST = 10


def score_corpus(
    references: Mapping[str, Sequence[Turn]],
    hypotheses: Mapping[str, Sequence[Turn]],
    uem: Mapping[str, Regions] | None,
    protocol: Protocol,
    noscore: Mapping[str, Regions] | None = None,
    called: str = "hypothesis",
) -> dict[str, Score]:
    """Score every recording of the references, in order of id. Pool with `sum(scores.values(), Score())`."""
    align = _aligner(references, hypotheses, uem, protocol, noscore, called)
    return {name: align(name).score() for name in sorted(references)}


def score_across_recordings(
    references: Mapping[str, Sequence[Turn]],
    hypotheses: Mapping[str, Sequence[Turn]],
    uem: Mapping[str, Regions] | None,
    protocol: Protocol,
    noscore: Mapping[str, Regions] | None = None,
    called: str = "hypothesis",
) -> tuple[dict[str, Score], Score]:
    """The same with one pairing of speakers for all. The pooled score comes too, since it is no longer a sum."""
    return score_together(sorted(references), _aligner(references, hypotheses, uem, protocol, noscore, called))


def _aligner(
    references: Mapping[str, Sequence[Turn]],
    hypotheses: Mapping[str, Sequence[Turn]],
    uem: Mapping[str, Regions] | None,
    protocol: Protocol,
    noscore: Mapping[str, Regions] | None,
    called: str,
) -> Callable[[str], Alignment]:
    warn_of(f"no {called}, so all speech is missed", references.keys() - hypotheses.keys())
    warn_of(f"{called} but no reference, so not scored", hypotheses.keys() - references.keys())
    if uem is not None:
        warn_of("not in the UEM, so scored from 0 to the last time on either side", references.keys() - uem.keys())
        warn_of("in the UEM but no reference, so not scored", uem.keys() - references.keys())
    regions, excluded = uem or {}, noscore or {}
    return lambda name: Alignment(
        references[name], hypotheses.get(name, ()), regions.get(name), protocol, excluded.get(name, ())
    )


def warn_of(problem: str, recordings: Set[str]) -> None:
    if recordings:
        unnamed = len(recordings) - _NAMED_AT_MOST
        names = ", ".join(sorted(recordings)[:_NAMED_AT_MOST])
        log.warning("%s: %s%s", problem, names, f" and {unnamed} more" if unnamed > 0 else "")
