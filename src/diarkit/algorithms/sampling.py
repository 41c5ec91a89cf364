"""Which of a cluster's speech a costly model should get."""

import numpy as np

from diarkit.algorithms import spans
from diarkit.arrays import Spans

PIECE = 300  # frames; several stretches give more of a voice's range than one
LEAST = 30


def sample_of(own: Spans, overlap: Spans, frames: int) -> Spans:
    """The middles of the longest stretches without overlap, `frames` in all, in order of time."""
    pieces = spans.cut(own, overlap.ravel())
    clean = pieces[spans.covered(pieces, overlap) == 0]
    stretches = clean if spans.lengths(clean).sum() >= 2 * LEAST else own
    stretches = stretches[np.argsort(-spans.lengths(stretches), kind="stable")]
    sizes = spans.lengths(stretches)
    if sizes.clip(max=PIECE).sum() >= frames:
        sizes = sizes.clip(max=PIECE)
    sizes = np.diff(np.cumsum(sizes).clip(max=frames), prepend=0)
    starts = (stretches.sum(axis=1) - sizes) // 2
    chosen = np.column_stack([starts, starts + sizes])[sizes >= min(LEAST, sizes[0])]
    return chosen[np.argsort(chosen[:, 0])]
