"""From labelled segments to turns."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def test_only_the_last_stage_knows_whether_overlap_is_wanted():
    plans = [plan(load_settings("default", {"speech.overlap": overlap})) for overlap in (True, False)]
    assert [one.stage for one, other in zip(*plans, strict=True) if one.settings != other.settings] == ["08_turns"]


def test_channels_too_can_take_turns():
    known = {"channel_turns": np.array([[0, 400, 0], [200, 248, 1]])}
    turns = plan(load_settings("default", {"speech.overlap": False}))[-1].run(known, None)["turns"]
    assert turns[:, :3].tolist() == [[0, 200, 0], [248, 400, 0], [200, 248, 1]]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 12), st.sampled_from("abc"))))
def test_an_exclusive_result_gives_each_moment_to_the_shortest_turn(rows):
    turns = [diarkit.Turn(start, start + length, name) for start, length, name in sorted(rows)]
    exclusive = diarkit.Result("a", 42, turns).exclusive().turns
    assert exclusive == sorted(exclusive)
    for moment in np.arange(42) + 0.5:
        talking = sorted((turn for turn in turns if turn.start < moment < turn.end), key=lambda t: t.end - t.start)
        assert [t.speaker for t in exclusive if t.start < moment < t.end] == [t.speaker for t in talking[:1]]
