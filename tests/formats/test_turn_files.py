import json

import pytest
from praatio import textgrid

from diarkit.api.result import Result
from diarkit.errors import DiarkitError
from diarkit.formats.turn_files import read_annotations, read_turns
from diarkit.turn import Turn

TURNS = [Turn(0.5, 2, "speaker1"), Turn(1.5, 3, "speaker2"), Turn(4, 5, "speaker1"), Turn(6, 7, "speaker1")]
RESULT = Result("call", 9, TURNS)


@pytest.mark.parametrize("suffix", [".json", ".csv", ".TextGrid", ".txt"])
def test_every_format_is_read_back_from_a_file_and_a_folder(tmp_path, suffix):
    result = RESULT.renamed({"speaker1": 'Zoë "Z", 2 ! x', "speaker2": "=Bo"})
    result.write(file := tmp_path / f"call{suffix}")
    assert read_turns(file) == read_turns(tmp_path) == {"call": result.turns}


def test_rttm_goes_by_any_name_and_comes_first_in_a_folder(tmp_path):
    RESULT.write(tmp_path / "turns.txt", "rttm")
    assert read_turns(tmp_path / "turns.txt") == {"call": TURNS}
    Result("other", 9, TURNS).write(tmp_path / "other.rttm")
    assert list(read_turns(tmp_path)) == ["other"]


def test_a_subfolder_gives_its_name_to_the_recording(tmp_path):
    RESULT.write(tmp_path / "2024/call.TextGrid")
    assert read_turns(tmp_path, ["2024/call"]) == {"2024/call": TURNS}


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize(
    ("tiers", "speakers"),
    [
        ({"speaker1": ["speaker1", "speaker2", "Zoë"], "speaker2": ["speaker2"]}, "speaker1 speaker2 Zoë speaker2"),
        ({"Ann": ["speaker1", "speaker1", "speaker2"], "Bo": ["speaker2"]}, "Ann Ann Bo Bo"),
        ({"speaker1": ["Ann", "Ann"], "speaker2": ["speaker2"]}, "Ann Ann speaker2"),
        ({"Ann": ["Hello.", "How are\nyou?"], "Bo": ["Well."]}, "Ann Ann Bo"),
        ({"who": ["speaker1", "speaker2", "speaker1"]}, "speaker1 speaker2 speaker1"),
    ],
)
def test_a_textgrid_as_people_edit_it(tmp_path, form, tiers, speakers):
    grid, clock, file = textgrid.Textgrid(), iter(range(9)), tmp_path / "call.TextGrid"
    for name, labels in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, [(t := next(clock), t + 0.5, label) for label in labels], 0, 9))
    grid.addTier(textgrid.PointTier("notes", [(1, "door")], 0, 9))
    grid.save(str(file), form, includeBlankSpaces=True)
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-16")
    (found,) = read_annotations(file)
    assert ([turn.speaker for turn in found.turns], found.duration) == (speakers.split(), 9)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("call.csv", "\ufeffSpeaker;Start;End\r\nAnn Lee;0,5;2\r\n;;\r\n"),
        ("call.txt", "0,500000\t2,000000\tAnn Lee\n\\\t100.0\t900.0\n3.0\t3.0\tcheck this\n"),
        ("call.json", json.dumps({"turns": [{"start": 0.5, "end": 2, "speaker": "Ann Lee"}]}, indent=2)),
    ],
)
def test_files_as_other_programs_save_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_turns(tmp_path / name) == {"call": [Turn(0.5, 2, "Ann Lee")]}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", '{"segments": []}', "not a result"),
        ("a.json", '{"turns": [', "not JSON"),
        ("a.json", '{"turns": []}\n{"turns": []}', "also in"),
        ("a.csv", "from,to\n", "name the columns"),
        ("a.csv", "start,end,speaker\n2,1,Ann\n", "before it starts"),
        ("a.csv", "start,end,speaker\n1,2,Lee, Ann\n", "more cells"),
        ("a.txt", "1\t2\t\n", "no speaker"),
        ("a.txt", "Ann said hello.\n", "not Audacity"),
        ("a.TextGrid", RESULT.format("textgrid")[:300], "not a whole TextGrid"),
        ("a.TextGrid", "ooBinaryFile", "binary"),
    ],
)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(DiarkitError, match=f"{name}.*{cause}"):
        read_turns(tmp_path / name)
