"""Scores with one pairing of speakers for a whole set of recordings, so that names must agree across them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import numpy as np

from diarkit.scoring.figures import Score
from diarkit.scoring.recording import Alignment
from diarkit.scoring.timeline import Floats

Cells = dict[tuple[str, str], float]  # by reference and hypothesis speaker; an archive's full table would be huge


def score_together(recordings: Iterable[str], align: Callable[[str], Alignment]) -> tuple[dict[str, Score], Score]:
    """Each recording's score under the set's pairing, and that of all of them joined end to end.

    Recordings are aligned twice, so that only one is held at a time.
    """
    recordings, times = list(recordings), _Times()
    for recording in recordings:
        times.add(align(recording))
    partners = dict(_best_cells(times.shared))
    scores = {recording: align(recording).score(partners) for recording in recordings}
    jaccard = {
        (ours, theirs): shared / (times.reference[ours] + times.hypothesis[theirs] - shared)
        for (ours, theirs), shared in times.shared.items()
    }
    return scores, replace(
        sum(scores.values(), Score()),
        reference_speakers=len(times.reference),
        hypothesis_speakers=len(times.hypothesis),
        jaccard_errors=len(times.reference) - sum(jaccard[pair] for pair in _best_cells(jaccard)),
        cluster_purity_time=_purity_time(times.purity, side=1),
        speaker_purity_time=_purity_time(times.purity, side=0),
    )


class _Times:
    """The tables of the recordings, added up by name."""

    def __init__(self) -> None:
        self.reference: dict[str, float] = defaultdict(float)
        self.hypothesis: dict[str, float] = defaultdict(float)
        self.shared: Cells = defaultdict(float)
        self.purity: Cells = defaultdict(float)

    def add(self, alignment: Alignment) -> None:
        ref, hyp = alignment.ref, alignment.hyp
        for totals, side in ((self.reference, ref), (self.hypothesis, hyp)):
            seconds = side.talk_time(alignment.evaluated)
            for speaker in np.flatnonzero(seconds):
                totals[side.names[speaker]] += float(seconds[speaker])
        for cells, table in ((self.shared, alignment.shared), (self.purity, alignment.purity_table())):
            for row, column in np.argwhere(table):
                cells[ref.names[row], hyp.names[column]] += float(table[row, column])


def _purity_time(cells: Cells, side: int) -> float:
    totals: dict[str, float] = defaultdict(float)
    for pair, seconds in cells.items():
        totals[pair[side]] += seconds
    return sum(seconds**2 / totals[pair[side]] for pair, seconds in cells.items())


def _best_cells(gains: Mapping[tuple[str, str], float]) -> list[tuple[str, str]]:
    """The one-to-one pairs with the largest total gain."""
    from scipy.sparse import csr_matrix  # Slow to import, and many runs score nothing.
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    if not gains:
        return []
    (ours, rows), (theirs, columns) = (
        np.unique(np.array(side, object), return_inverse=True) for side in zip(*gains, strict=True)
    )
    # Every row must get a column, so each has a spare one of its own. A cost of 0 would be no edge.
    own = np.arange(len(ours))
    costs: Floats = 1 + max(gains.values()) - np.r_[list(gains.values()), np.zeros(len(own))]
    graph = csr_matrix((costs, (np.r_[rows, own], np.r_[columns, len(theirs) + own])))
    pairs = zip(*min_weight_full_bipartite_matching(graph), strict=True)
    return [(ours[row], theirs[column]) for row, column in pairs if column < len(theirs)]
