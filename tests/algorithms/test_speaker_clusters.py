"""Clusters that are compared by their speaker vectors."""

from itertools import pairwise

import numpy as np
import pytest

from diarkit.algorithms.speaker_clusters import TurnTaking


def test_turn_taking_after_merges_equals_a_fresh_count(rng):
    labels = rng.integers(6, size=200)
    merged = TurnTaking(1, np.eye(6)[labels].T)
    for kept, gone in [(1, 4), (0, 1)]:
        merged.merge(kept, gone)
        labels[labels == gone] = kept
    changes = [{before, after} for before, after in pairwise(labels) if before != after]
    quieter = min(sum(label in change for change in changes) for label in (0, 2))
    assert merged(0, 2) == pytest.approx((changes.count({0, 2}) + 1) / (quieter + 2))
