"""Data directories as people write them, the tools in utils/, and the preparation in local/."""

import json
import shutil
import sys
from contextlib import suppress

import kaldiio
import numpy as np
import pytest
import soundfile
from conftest import DEMO, ROOT, call, command, der, recipe, refusal
from hypothesis import given
from hypothesis import strategies as st

from diarkit import DiarkitError, Turn
from diarkit.corpora.clip_table import read_clip_table
from diarkit.corpora.corpus import read_labelled
from diarkit.corpora.datadir_tools import problems
from diarkit.corpora.preparation import SpeakerClip, as_segments, write_speaker_data
from diarkit.formats.rttm import format_rttm, read_rttm
from diarkit.kaldi.datadir import DataDir, Segment, read_data_dir, write_data_dir
from diarkit.recipe.audio_keys import audio_keys, format_durations, read_anchored
from diarkit.stages.presets import load_settings

pytestmark = pytest.mark.usefixtures("in_scratch")


def script(name, *arguments, **options):
    return call(sys.executable, ROOT / name, *arguments, **options)


def make(folder, **tables):
    folder.mkdir(parents=True)
    for name, text in tables.items():
        (folder / name.replace("_scp", ".scp")).write_bytes(text.encode())
    return folder


@pytest.fixture
def untidy(tmp_path):
    shutil.copy(DEMO, "my demo.opus")
    return make(
        tmp_path / "data",
        wav_scp="\ufeff# my calls\r\n电话\tcat 'my demo.opus' |\r\n\r\n007   my demo.opus  \r\nunused my demo.opus",
        segments="bob-2 007 20 -1\nann-1\t007 0.5 20\nann-3 电话 0 55.00 0\n",
        utt2spk="bob-2 bob\nann-3 ann\nann-1 ann\n",
        reco2num_spk="电话 2\r\n007 4\r\n",
    )


def test_an_untidy_directory_is_diarized(untidy, tmp_path):
    done = recipe("--data", untidy, "--nj", 40)
    counts = {
        key: len({turn.speaker for turn in turns})
        for key, turns in read_rttm(tmp_path / "exp/data_default/rttm").items()
    }
    assert counts == {"007": 4, "电话": 2}
    assert "3 of 3 jobs" in done.stderr and "unused: no speech found" in done.stderr


def test_a_failed_pipe_is_an_error_and_not_a_short_recording(tmp_path):
    make(tmp_path / "data", wav_scp=f"a (head -c 90000 '{DEMO}'; echo disk gone >&2; exit 3) | cat |\n")
    assert (
        "failed with status 3. disk gone"
        in recipe("--data", "data", "--stop-stage", 1, status=1).stderr.splitlines()[-1]
    )


def test_validate_names_file_and_line_and_fix_mends(untidy):
    report = script("utils/data_dir.py", "validate", untidy, status=1).stderr
    for expected in (
        "wav.scp: needs plain lines",
        "wav.scp:4: '007' is repeated or out of order",
        "wav.scp:5: 'unused' has no segments",
        "segments:1: Kaldi's tools need",
        "spk2utt: is missing",
    ):
        assert expected in report
    before = (untidy / "wav.scp").read_bytes()
    script("utils/data_dir.py", "fix", untidy)
    assert (untidy / "spk2utt").read_text() == "ann ann-1 ann-3\nbob bob-2\n"
    assert read_data_dir(untidy).segments["bob-2"] == Segment("007", 20, pytest.approx(55.34, abs=0.01))
    assert next(untidy.glob(".backup.*/wav.scp")).read_bytes() == before


def test_subsets_combine_into_the_whole(untidy, tmp_path, truth):
    script("utils/data_dir.py", "fix", untidy)
    (untidy / "rttm").write_text(format_rttm("007", truth) + format_rttm("电话", truth[:2]))
    (tmp_path / "list").write_text("电话\n")
    script("utils/data_dir.py", "subset", untidy, "one", "--first", 1)
    script("utils/data_dir.py", "subset", untidy, "two", "--list", "list")
    assert list(read_rttm(tmp_path / "one/rttm")) == list(read_data_dir(tmp_path / "one").sources) == ["007"]
    script("utils/data_dir.py", "combine", "both", "two", "one")
    for table in (tmp_path / "both").iterdir():
        assert table.read_text() == (untidy / table.name).read_text()
    (tmp_path / "one/wav.scp").write_text("007 other.wav\n")
    assert "'007' means something else" in refusal("utils/data_dir.py", "combine", "clash", "both", "one", run=script)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ({"wav_scp": "a x.wav\na y.wav\n"}, "wav.scp:2: 'a' is listed twice"),
        ({"wav_scp": "x.wav\n"}, "wav.scp:1: 'x.wav' has no value"),
        ({"segments": "u a 1,5 2,5\n"}, "segments:1: '1,5' is not a time"),
        ({"segments": "u a 3 2\n"}, "segments:1: the segment does not end after"),
        ({"reco2num_spk": "a two\n"}, "reco2num_spk:1: 'two' is not a count"),
        ({"reco2num_spk": "a 900\n"}, "reco2num_spk: 'a' has 900 speakers; the limit is 64"),
        ({"reco2num_spk": "a.wav 2\n"}, "reco2num_spk: names none of the recordings"),
        ({"segments": "u b 1 2\n"}, "segments: names none of the recordings"),
    ],
)
def test_mistakes_are_named(tmp_path, tables, cause):
    with pytest.raises(DiarkitError, match=cause):
        read_labelled(make(tmp_path / "data", **{"wav_scp": "a x.wav\n"} | tables))


FIELDS = [
    "a",
    "b",
    "speaker",
    "file",
    "end",
    "1",
    "-1",
    "2.5",
    "1e999",
    "nan",
    "|",
    "~x/",
    "²",
    "\0",
    '"',
    ",",
    " ",
    "\t",
    "\n",
    "\r",
]


@given(
    st.sampled_from(["wav.scp", "segments", "utt2spk", "reco2num_spk", "a.csv", "a.tsv"]),
    st.lists(st.sampled_from(FIELDS)),
)
def test_any_text_gives_a_value_or_our_error(tmp_path_factory, name, parts):
    folder = tmp_path_factory.mktemp("fuzz")
    (folder / "wav.scp").write_text("a x.wav\n")
    (folder / name).write_text("".join(parts))
    with suppress(DiarkitError):
        if name[0] == "a":
            assert all(clip.file.exists() for clip in read_clip_table(folder / name, folder))
        else:
            assert all(problem.startswith(f"{folder}/") for problem in problems(folder))


def test_labelled_audio(tmp_path, truth):
    folder = make(tmp_path / "corpus/demo/audio")
    for microphone in ("Mix-Headset", "Array1"):
        shutil.copy(DEMO, folder / f"demo.{microphone}.opus")
    arguments = ("local/prepare_labelled.py", "corpus", "data", "--rttm", DEMO.with_suffix(".rttm"))
    assert "choose with --pattern" in refusal(*arguments, run=script)
    script(*arguments, "--pattern", "*Headset*", "--given-speech", "--given-count")
    corpus, labels = read_labelled(tmp_path / "data")
    assert (labels.turns, corpus.speaker_counts, len(corpus.speech["demo"])) == (
        {"demo": truth},
        {"demo": 3},
        len(truth),
    )
    assert not list(problems(tmp_path / "data"))


def test_speaker_folders_and_clip_tables_agree(tmp_path):
    files = ["id 1/video/00001.wav", "id 1/other/00001.wav", "id 1-2/00001.wav"]
    for file in files:
        (tmp_path / "corpus" / file).parent.mkdir(parents=True)
        (tmp_path / "corpus" / file).touch()
    rows = "".join(f'{file.split("/")[0]}\t{file}\t"Unclosed, he said\r\n' for file in files)
    (tmp_path / "corpus/validated.tsv").write_bytes(f"\ufeffclient_id\tpath\tsentence\r\n{rows}".encode())
    script("local/prepare_speakers.py", "corpus", "folders")
    script("local/prepare_clips.py", "corpus/validated.tsv", "table")
    for folder in (tmp_path / "folders", tmp_path / "table"):
        data = read_data_dir(folder)
        assert {path: data.speakers[key] for key, path in data.sources.items()} == {
            tmp_path / "corpus" / file: file.split("/")[0].replace(" ", "_") for file in files
        }
        assert not list(problems(folder))


def test_two_channel_calls(tmp_path, demo, truth):
    channels = np.zeros((len(demo), 2), np.float32)
    sides = [turn._replace(speaker=str(int(turn.speaker == truth[0].speaker))) for turn in truth]
    for turn in sides:
        stretch = slice(int(turn.start * 16000), int(turn.end * 16000))
        channels[stretch, int(turn.speaker)] = demo[stretch]
    soundfile.write("call.sph", channels, 16000, "ULAW", format="NIST")
    script("local/prepare_calls.py", "call.sph", "data")
    assert der(sides, read_rttm(tmp_path / "data/rttm")["call"]) < 5
    assert "has one channel" in refusal("local/prepare_calls.py", DEMO, "mono", run=script)


@pytest.fixture
def simulated(tmp_path, truth):
    rows = "".join(f"{turn.speaker},{DEMO},{turn.start},{turn.end}\n" for turn in truth)
    (tmp_path / "clips.csv").write_text(f"Speaker,File,Start,End\n{rows}")
    script("local/prepare_clips.py", "clips.csv", "voices")
    script("local/simulate_conversations.py", "voices", "simulated", "--count", 3, "--seconds", 40, "--speakers", 2, 3)
    return tmp_path / "simulated"


def test_simulated_labels_fit_their_audio(simulated):
    command("diarize", simulated, "-o", "found")
    scores = json.loads(command("score", "--ref", simulated, "--uem", simulated, "--hyp", "found", "--json").stdout)
    assert scores["der"] < 25


@pytest.mark.slow
def test_tuning_mends_a_bad_setting(simulated, tmp_path):
    (tmp_path / "tuned.yaml").write_text("mine")
    options = ("--config", "bic", "--set", "bic.penalty=1", "--channel", 1)
    table = command("tune", simulated, *options, "-o", "tuned.yaml").stdout
    assert (tmp_path / "tuned.yaml.~1~").read_text() == "mine"
    assert "channel" not in (tmp_path / "tuned.yaml").read_text()
    before, after, fitted = map(float, table.splitlines()[-1].split()[:3])
    assert max(fitted, after) < before - 10
    recipe("--audio", simulated, "--config", "tuned.yaml")
    assert json.loads((tmp_path / "exp/simulated_tuned/09_scoring/scores.json").read_text())["der"] == pytest.approx(
        fitted, abs=0.01
    )


def test_tuning_that_fails_on_held_out_recordings_keeps_the_start(tmp_path, demo):
    """One reference counts pauses as speech and the other does not, so each fold misleads the other."""
    talk = np.concatenate([demo[16000:48000], np.zeros(10400)] * 6)
    labels = {"loose": [Turn(0, 15.25, "a")], "tight": [Turn(2.65 * n, 2.65 * n + 2, "a") for n in range(6)]}
    for name, turns in labels.items():
        soundfile.write(tmp_path / f"{name}.wav", talk, 16000)
        (tmp_path / f"{name}.rttm").write_text(format_rttm(name, turns))
    done = command("tune", tmp_path, "-o", tmp_path / "tuned.yaml")
    before, after, fitted = map(float, done.stdout.splitlines()[-1].split()[:3])
    assert fitted < before < after and "starting settings are kept" in done.stderr
    assert load_settings(str(tmp_path / "tuned.yaml")) == load_settings()


@pytest.mark.slow
def test_the_papers_experiment_agrees_with_the_commands(simulated):
    tables = script("local/paper_experiment.py", simulated).stdout
    command("diarize", simulated, "--speech", simulated, "--config", "bic_plda", "-o", "found")
    scores = json.loads(
        command("score", "--ref", simulated, "--uem", simulated, "--hyp", "found", "--skip-overlap", "--json").stdout
    )
    cells = next(line for line in tables.splitlines() if "`bic_plda`" in line).split(" | ")
    assert [float(cell.split()[0]) for cell in cells[3:5]] == pytest.approx([scores["k"], scores["der"]], abs=0.006)


@pytest.mark.parametrize(
    "text",
    [
        'speaker,file,start_time,end_time\n"Lee, A","a, b.wav",1,3\n',
        'speaker\tfile\tstart\tduration\tsentence\n"Lee, A"\t"a, b.wav"\t1\t2\t"Oh, she said\n',
    ],
)
def test_clip_tables_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "a, b.wav").touch()
    (tmp_path / "table").write_text(text)
    assert list(read_clip_table(tmp_path / "table", tmp_path)) == [("Lee, A", tmp_path / "a, b.wav", 1, 3)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("speaker,file\nann,a.wav\nbo,a.wav\n", "listed for two speakers"),
        ("speaker,file,start,bis\nann,a.wav,1,2\n", "needs an `end`"),
        ('speaker,file,notes\nann,a.wav,"loud\nbo,a.wav,\n', "quotation mark"),
        ("speaker,file\nann,b.wav\n", "table:2: b.wav does not exist"),
    ],
)
def test_ambiguous_clip_tables_are_refused(tmp_path, text, cause):
    (tmp_path / "a.wav").touch()
    (tmp_path / "table").write_text(text)
    assert cause in refusal("local/prepare_clips.py", "table", "data", run=script)


@pytest.mark.parametrize("table", [{"utt2spk": "u1 ann\n"}, {"spk2utt": "ann u1\n"}])
def test_repairs_invent_no_speakers(tmp_path, table):
    data = make(tmp_path / "data", wav_scp=f"u1 {DEMO}\nu2 {DEMO}\n", **table)
    assert "no speaker for 'u2'" in refusal("utils/data_dir.py", "combine", "both", data, run=script)
    script("utils/data_dir.py", "fix", data)
    assert (data / "utt2spk").read_text() == "u1 ann\n"


def test_accents_match_however_they_are_spelt(tmp_path, truth):
    name = "Jose\N{COMBINING ACUTE ACCENT}"
    shutil.copy(DEMO, f"{name}.opus")
    labels = format_rttm(name, truth)
    (tmp_path / f"{name}.RTTM").write_text(labels)
    data = make(tmp_path / "data", wav_scp=f"{name} {name}.opus\n", segments=f"a {name} 0 1\n", rttm=labels)
    for corpus, found in map(read_labelled, (tmp_path, data)):
        assert list(corpus.sources) == list(found.turns) == ["José"] and corpus.sources["José"].exists()


def clip_spans(folder, header, *rows, delimiter=",", encoding="utf-8"):
    (folder / "a.wav").touch()
    lines = [f"speaker|file|{header}", *(f"ann|a.wav|{row}" for row in rows)]
    (folder / "table").write_text("\n".join(lines).replace("|", delimiter), encoding)
    return [clip[2:] for clip in read_clip_table(folder / "table", folder)]


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("begin|end", "1.5|4", {}),
        ("Begin Time (s)|stopTime", "1.5|4", {}),
        ("starttime|ENDTIME", "1.5|4", {}),
        ("onset|offset", "1.5|4", {}),
        ("offset|duration", "1.5|2.5", {}),
        ("start_ms|duration[ms]", "1500|2500", {}),
        ("start|end", '"1,5"|4', {}),
        ("start|end", "1,5|4", {"delimiter": ";"}),
        ("start|end", "1,500|4,000", {"delimiter": ";"}),
        ("start|end", "1,500|4,0", {"delimiter": "\t"}),
        ("start|end", "1.5|4", {"encoding": "utf-16"}),
    ],
)
def test_clip_times_however_they_are_headed_and_spelt(tmp_path, caplog, header, row, options):
    assert clip_spans(tmp_path, header, row, **options) == [(1.5, 4)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("header", "row", "delimiter", "cause"),
    [
        ("anfang|end", "1|4", ",", "`anfang` may hold times"),
        ("von|bis", "0:01|0:04", ",", "`von`, `bis` may hold times"),
        ("start_sample|end_sample", "8000|16000", ",", "may hold times"),
        ("start_iso|end", "PT1S|4", ",", "`start_iso` may hold times"),
        ("start|end", "|4", ",", "an end but no start"),
        ("start|begin|end", "1|2|4", ",", "mean the same"),
        ("start|end", "1,5|3,5", ",", "more cells than the header"),
        ("start|end", "987|1,234", "\t", "table:2: '1,234' is ambiguous"),
        ("start|end", "987|1.234", ";", "'1.234' is ambiguous"),
        ("start|end", "0,5|1.234", ";", "'1.234' is ambiguous"),
    ],
)
def test_unclear_clip_times_are_refused(tmp_path, header, row, delimiter, cause):
    with pytest.raises(DiarkitError, match=cause):
        clip_spans(tmp_path, header, row, delimiter=delimiter)


@pytest.mark.parametrize("name", ["duration", "position"])
def test_unused_numbers_in_a_clip_table_are_mentioned(tmp_path, caplog, name):
    assert clip_spans(tmp_path, f"{name}|up_votes|down_votes", "2.5|0|2") == [(0, None)]
    assert f"`{name}`" in caplog.text and "votes" not in caplog.text


def test_wav_scp_may_point_into_an_archive(tmp_path):
    data = make(tmp_path / "data", utt2spk="a a\nb b\n", spk2utt="a a\nb b\n")
    waves = {"a": (8000, np.ones(8000, np.int16)), "b": (8000, np.ones(16000, np.int16))}
    kaldiio.save_ark("wav.ark", waves, scp="data/wav.scp")
    assert not list(problems(data))
    anchored = read_anchored(data)
    write_data_dir(tmp_path / "copy", anchored)
    assert (tmp_path / "copy/wav.scp").read_text().startswith(f"a {tmp_path}/wav.ark:2\n")
    assert format_durations(anchored.sources, None) == "a 1.000\nb 2.000\n"
    keys = audio_keys(anchored.sources)
    kaldiio.save_ark("wav.ark", {"a": waves["a"]})
    assert audio_keys(anchored.sources)["a"] != keys["a"] != keys["b"]
    assert "wav.scp:2: wav.ark ends before byte" in next(problems(data))
    (tmp_path / "wav.ark:2").touch()
    assert read_anchored(data).sources["a"] == tmp_path / "wav.ark:2"


def test_fix_keeps_every_table_in_step(tmp_path):
    kept = {
        "utt2dur": "a1 5\nb1 2.500\n",
        "utt2num_frames": "a1 500\nb1 250\n",
        "text": "a1 hello  there\nb1\n",
        "feats.scp": "a1 f.ark:3\nb1 f.ark:9\n",
        "spk2gender": "ann f\nbo m\n",
        "reco2file_and_channel": "a a A\nb b B\n",
        "utt2room": "a1 hall\n",
    }
    stale = {"spk2gender": "cy m\n", "reco2file_and_channel": "c c A\n"}
    tables = {name: stale.get(name, "c1 5\n") + text for name, text in kept.items()}
    data = make(
        tmp_path / "data",
        wav_scp=f"a {DEMO}\nb {DEMO}\n",
        segments="a1 a 0 5\nb1 b 1 3.5\nb2 b 4 5\nc1 c 0 5\n",
        utt2spk="a1 ann\nb1 bo\nb2 bo\nc1 cy\n",
        **tables | {"utt2dur": "a1 5\nc1 5\n"},
    )
    assert "lacks 1 utterances, such as 'b2'" in script("utils/data_dir.py", "fix", data).stderr
    assert {name: (data / name).read_text() for name in kept} == kept
    assert next(data.glob(".backup.*/text")).read_text() == tables["text"]
    for name, text in tables.items():
        (data / name).write_text(text)
        assert any(f"{name}:1: " in problem and "of this directory" in problem for problem in problems(data))
    (data / "utt2dur").write_text("a1 0\n")
    assert {f"{data}/utt2dur:1: '0' is not a duration above 0", f"{data}/utt2dur: has no line for 'b1'"} <= set(
        problems(data)
    )


@given(st.sets(st.text("!(-0a", max_size=4).map("call".__add__), min_size=1))
def test_any_ids_give_a_sorted_utt2spk(tmp_path_factory, names):
    folder = tmp_path_factory.mktemp("ids")
    segments = as_segments({name: [(0, 1), (1, 2)] for name in names}, names)
    write_data_dir(folder / "calls", DataDir(dict.fromkeys(names, DEMO), segments))
    write_speaker_data(folder / "clips", (SpeakerClip(name, DEMO, 0, 1) for name in names))
    assert len(segments) == 2 * len(names)
    assert not [*problems(folder / "calls"), *problems(folder / "clips")]


def test_ids_that_sort_well_stay_plain():
    names = ["Q&A", "call", "call-01", "call.b", "talk(1)"]
    assert list(as_segments({name: [(0, 1)] for name in names}, names)) == [f"{name}--0000000" for name in names]


def test_an_experiments_utt2spk_is_sorted_across_jobs(tmp_path, demo):
    soundfile.write("call.wav", demo[:80000], 16000)
    make(tmp_path / "data", wav_scp="call call.wav\ncall(1) call.wav\n")
    recipe("--data", "data", "--nj", 2, "--stop-stage", 3)
    rows = [line.split() for line in (tmp_path / "exp/data_default/03_changes/utt2spk").read_text().splitlines()]
    assert rows == sorted(rows) == sorted(rows, key=lambda row: row[::-1])
    assert {speaker for _, speaker in rows} == {"call", "call(1)"}
