"""Each format, read back by a reader that is not ours; and speakers' audio."""

import csv
import json

import numpy as np
import pytest
import soundfile
from conftest import DEMO, command, recipe, refusal
from praatio import textgrid
from pyannote.database.util import load_rttm

import diarkit
from diarkit import Result, Turn
from diarkit.export.suffixes import SUFFIXES
from diarkit.formats.rttm import format_rttm
from diarkit.stages.pipeline import STAGES
from diarkit.stages.presets import load_settings


def read_pyannote(path):
    return [
        (span.start, span.end, name) for turns in load_rttm(path).values() for span, _, name in turns.itertracks(True)
    ]


def read_praat(path):
    return [
        entry for tier in textgrid.openTextgrid(str(path), includeEmptyIntervals=False).tiers for entry in tier.entries
    ]


READERS = {
    "rttm": read_pyannote,
    "textgrid": read_praat,
    "json": lambda path: [
        (turn["start"], turn["end"], turn["speaker"]) for turn in json.loads(path.read_text())["turns"]
    ],
    "csv": lambda path: [
        (row["start"], row["end"], row["speaker"]) for row in csv.DictReader(path.read_text().splitlines())
    ],
    "audacity": lambda path: [line.split("\t") for line in path.read_text().splitlines()],
}


def read(form, path):
    return sorted((round(float(start), 3), round(float(end), 3), name) for start, end, name in READERS[form](path))


@pytest.fixture(scope="module")
def result():
    return diarkit.diarize(DEMO)


@pytest.mark.parametrize("form", READERS)
def test_every_format_holds_the_same_turns(tmp_path, result, form):
    command("diarize", DEMO, "--format", form, "-o", tmp_path)
    path = tmp_path / f"demo{SUFFIXES[form]}"
    assert read(form, path) == [turn[:3] for turn in result.turns]
    assert path.read_text() == result.format(form)


@pytest.mark.parametrize("form", ["json", "csv", "textgrid"])
def test_overlap_odd_names_and_silence(tmp_path, form):
    turns = [Turn(0, 2, 'Zoë "Z", 李', 0.5), Turn(1, 3, "b", 1.0), Turn(2.5, 4, 'Zoë "Z", 李', 1.0)]
    for expected in (turns, []):
        Result("a", 4, expected).write(tmp_path / f"a{SUFFIXES[form]}")
        assert read(form, tmp_path / f"a{SUFFIXES[form]}") == [turn[:3] for turn in expected]


def test_formulas_stay_text_in_csv():
    rows = list(csv.reader(Result("=1+1", 4, [Turn(0, 1, "@SUM(A1)")]).format("csv").splitlines()))
    assert (rows[1][0], rows[1][3]) == ("'=1+1", "'@SUM(A1)")


def test_a_corrected_result_is_backed_up(tmp_path, result):
    corrected = "".join(result.format().splitlines(keepends=True)[1:])
    (tmp_path / "demo.rttm").write_text(corrected)
    (tmp_path / "demo.rttm").chmod(0o600)
    assert "kept as demo.rttm.~1~" in command("diarize", DEMO, "-o", tmp_path).stderr
    command("diarize", DEMO, "-o", tmp_path, "--num-speakers", 1)
    assert (tmp_path / "demo.rttm.~1~").read_text() == corrected
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600] * 3


def test_several_recordings_on_standard_output(tmp_path, demo):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", demo[:80000], 16000)
    assert {
        row["recording"] for row in csv.DictReader(command("diarize", tmp_path, "--format", "csv").stdout.splitlines())
    } == {"a", "b"}
    assert [
        json.loads(line)["recording"] for line in command("diarize", tmp_path, "--format", "json").stdout.splitlines()
    ] == ["a", "b"]
    assert "give -o DIR" in refusal("diarize", tmp_path, "--format", "textgrid")


@pytest.mark.slow
def test_the_recipe_writes_other_formats(tmp_path, result):
    recipe("--exp", tmp_path, "--format", "json")
    assert (tmp_path / "json/demo.json").read_text() == result.format("json")


def test_talk_time_confidence_and_embeddings(result, demo):
    record = json.loads(result.format("json"))
    for entry in record["speakers"]:
        assert entry["talk_time"] == pytest.approx(
            sum(t.end - t.start for t in result.turns if t.speaker == entry["speaker"])
        )
    assert all(0 <= turn["confidence"] <= 1 for turn in record["turns"])
    for speaker in result.speakers:  # A voice on its own is nearest to its own embedding.
        turn = max((turn for turn in result.turns if turn.speaker == speaker), key=lambda turn: turn.end - turn.start)
        alone = diarkit.diarize(
            demo[int(turn.start * 16000) : int(turn.end * 16000)], sample_rate=16000, num_speakers=1
        )
        assert max(result.speakers, key=lambda name: result.embeddings[name] @ alone.embeddings["speaker1"]) == speaker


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
    turns = STAGES[-1].run(known, load_settings("default", {"speech.overlap": overlap}), None)["turns"]
    assert turns[:, :2].tolist() == expected


def test_speech_regions_for_samples_come_from_an_rttm_of_one_recording(tmp_path, demo):
    (tmp_path / "a.rttm").write_text(format_rttm("call", [Turn(1, 2, "a")]))
    assert diarkit.diarize(demo[:48000], sample_rate=16000, speech=tmp_path / "a.rttm").turns[0][:2] == (1, 2)
    with pytest.raises(diarkit.DiarkitError, match=r"b\.rttm: No such file"):
        diarkit.diarize(DEMO, speech=tmp_path / "b.rttm")


def test_split_turns_down_what_would_clip(tmp_path, rng):
    samples = rng.normal(0, 3, 80000)
    soundfile.write(tmp_path / "call.wav", samples, 8000, "FLOAT")
    (tmp_path / "call.rttm").write_text(format_rttm("call", [Turn(0, 10, "a")]))
    command("split", tmp_path / "call.wav", "--rttm", tmp_path / "call.rttm", "-o", tmp_path)
    assert np.allclose(soundfile.read(tmp_path / "call_a.wav")[0], samples / abs(samples).max(), atol=1e-4)


def test_split_writes_exactly_each_speakers_samples(tmp_path, rng):
    samples = rng.integers(-32768, 32768, (30 * 8000, 2), np.int16)
    soundfile.write(tmp_path / "call.flac", samples, 8000)
    turns = [Turn(1, 12, "a"), Turn(11, 14, "../b"), Turn(11.5, 13, "a"), Turn(20, 99, "a")]
    (tmp_path / "all.rttm").write_text(format_rttm("call", turns) + format_rttm("other", turns[:1]))
    done = command("split", tmp_path / "call.flac", "--rttm", tmp_path / "all.rttm", "-o", tmp_path / "out")
    assert "before the last turn" in done.stderr
    found = {path.name: soundfile.read(path, dtype="int16")[0] for path in (tmp_path / "out").iterdir()}
    assert set(found) == {"call_a.wav", "call_.._b.wav"}
    assert np.array_equal(found["call_a.wav"], np.r_[samples[8000:104000], samples[160000:]])
    assert np.array_equal(found["call_.._b.wav"], samples[88000:112000])
