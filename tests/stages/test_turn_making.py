"""From labelled segments to turns."""

import numpy as np
import pytest

import diarkit
from diarkit.stages.pipeline import plan
from diarkit.stages.presets import load_settings


def test_gaps_are_bridged_and_short_turns_dropped(demo):
    def turns(**settings):
        speech = [(1, 2), (2.4, 3), (4, 4.3)]
        options = {f"turns.{name}": value for name, value in settings.items()}
        return [
            turn[:2]
            for turn in diarkit.diarize(demo, sample_rate=16000, speech=speech, num_speakers=1, settings=options).turns
        ]

    assert turns() == [(1, 2), (2.4, 3), (4, 4.3)]
    assert turns(bridge=0.5) == [(1, 3), (4, 4.3)]
    assert turns(bridge=0.5, shortest=0.7) == [(1, 3)]


@pytest.mark.parametrize(
    ("overlap", "expected"), [(True, [[0, 400], [200, 248]]), (False, [[0, 200], [248, 400], [200, 248]])]
)
def test_a_turn_goes_on_through_an_interjection_only_if_overlap_is_wanted(overlap, expected):
    known = {"segments": np.array([[0, 200], [200, 248], [248, 400]]), "labels": np.array([0, 1, 0])}
    turns = plan(load_settings("default", {"speech.overlap": overlap}))[-1].run(known, None)["turns"]
    assert turns[:, :2].tolist() == expected
