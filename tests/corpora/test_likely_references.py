"""What lies beside audio is taken for its reference only if it looks like one, and never stops a run."""

from itertools import cycle, pairwise

import numpy as np
import pytest
from praatio import textgrid

from diarkit.api.result import Result
from diarkit.corpora.corpus import read_labels
from diarkit.turn import Turn

OURS = Result("2024/call", 9, [Turn(2 * index, 2 * index + 2, f"speaker{1 + index % 2}") for index in range(4)])
REFERENCE = OURS.renamed({"speaker1": "Ann", "speaker2": "Bo"})
SUFFIXES = [".json", ".csv", ".TextGrid", ".txt"]


@pytest.fixture
def call(tmp_path):
    (tmp_path / "2024").mkdir()
    (audio := tmp_path / "2024/call.wav").touch()
    return audio


def references(call):
    return read_labels(call.parent.parent, is_data_dir=False).turns


def write_grid(call, **tiers):
    """Each tier is the length of its intervals, and their labels."""
    grid = textgrid.Textgrid()
    for name, (length, labels) in tiers.items():
        intervals = zip(pairwise(np.arange(0, 20, length).tolist()), cycle(labels.split()))
        grid.addTier(textgrid.IntervalTier(name, [(*times, label) for times, label in intervals], 0, 20))
    grid.save(str(call.with_suffix(".TextGrid")), "long_textgrid", includeBlankSpaces=True)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_reference_is_in_any_format_but_our_own_result_is_none(call, caplog, suffix):
    for each in SUFFIXES:
        OURS.write(call.with_suffix(each))
    assert references(call) == {} and "is not taken for a reference" in caplog.text
    REFERENCE.write(call.with_suffix(suffix))
    assert references(call) == {"2024/call": REFERENCE.turns}


@pytest.mark.parametrize(
    "tiers",
    [
        {"words": (0.3, "we went home"), "phones": (0.08, "W IY EH N T")},
        {"words": (0.3, "we went home")},
        {"English": (3, "Yes. No."), "French": (3, "Oui. Non.")},
        {"chapters": (4, "Welcome News Weather Sport")},
    ],
)
def test_other_annotations_are_no_reference(call, caplog, tiers):
    write_grid(call, **tiers)
    assert references(call) == {} and "call.TextGrid: is not taken" in caplog.text


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".csv", "start,end,speaker,text\n" + "".join(f"{i}000,{i + 1}000,{i % 2},Hi\n" for i in range(6))),
        (".csv", "start,end,speaker\n00:01,00:05,Ann\n"),
        (".txt", "1.0\t2.0\t\n"),
        (".TextGrid", "ooBinaryFile"),
    ],
)
def test_files_that_we_cannot_use_stop_nothing(call, suffix, text):
    call.with_suffix(suffix).write_text(text)
    assert references(call) == {}
    REFERENCE.write(call.with_suffix(".rttm"))
    assert references(call) == {"2024/call": REFERENCE.turns}


def test_where_there_is_rttm_only_that_is_read(call, caplog):
    REFERENCE.write(call.with_suffix(".rttm"))
    REFERENCE.write(call.with_suffix(".csv"))
    call.with_name("other.wav").touch()
    REFERENCE.renamed({"Bo": "Cy"}).write(call.with_name("other.txt"))
    assert references(call) == {"2024/call": REFERENCE.turns}
    assert "other.txt: differs from the RTTM" in caplog.text
