"""What a service needs of the API: uploads, ids, progress, threads and processes."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from conftest import DEMO, command, der, slow_case

import diarkit
from diarkit import DiarkitError, Turn

pytestmark = pytest.mark.usefixtures("in_scratch")


@pytest.fixture(scope="module")
def expected():
    return diarkit.diarize(DEMO)


def test_bytes_open_files_and_streams_give_the_turns_of_their_file(expected):
    content = DEMO.read_bytes()
    after_a_header = io.BytesIO(b"head" + content)
    after_a_header.seek(4)
    for audio in (content, memoryview(content), after_a_header, SimpleNamespace(read=io.BytesIO(content).read)):
        result = diarkit.diarize(audio)
        assert (result.recording, result.turns, result.audio) == ("audio", expected.turns, None)
    with DEMO.open("rb") as file:
        assert diarkit.diarize(file) == expected and not file.closed


def test_a_given_id_names_the_result_its_speech_and_its_errors(tmp_path):
    (tmp_path / "a.rttm").write_text("".join(f"SPEAKER call_{n} 1 {n} 1 <NA> <NA> x <NA> <NA>\n" for n in (1, 2)))
    result = diarkit.diarize(DEMO.read_bytes(), recording="call 2", speech="a.rttm")
    assert result.format().startswith("SPEAKER call_2 1 2.000 1.000 ")
    with pytest.raises(DiarkitError, match=r"^call_3: not audio"):
        diarkit.diarize(b"Dear all", recording="call 3")


def test_bad_uploads_and_arguments_raise_our_error():
    with DEMO.open("rb") as closed, DEMO.open(encoding="utf-8") as text:
        closed.close()
        for audio in (b"", closed, text, io.StringIO("words")):
            with pytest.raises(DiarkitError):
                diarkit.diarize(audio)
    for options in ({"sample_rate": 16000}, {"recording": ""}, {"recording": 3}, {"progress": True}):
        with pytest.raises(DiarkitError, match=next(iter(options))):
            diarkit.diarize(DEMO.read_bytes(), **options)


def test_progress_rises_to_one_and_can_cancel(expected):
    diarizer, shares = diarkit.Diarizer(), []
    assert diarizer(DEMO, progress=shares.append) == expected
    assert shares == sorted(shares) and (shares[0], shares[-1], shares.count(1)) == (0, 1, 1)
    assert any(0.1 < share < 0.7 for share in shares)

    def cancel(share):
        if share > 0:
            raise LookupError

    with pytest.raises(LookupError):
        diarizer(DEMO, progress=cancel)
    assert diarizer(DEMO) == expected


@pytest.mark.parametrize("preset", ["default", slow_case("bic_vb_plda")])
def test_threads_that_share_a_diarizer_get_what_they_would_alone(demo, preset):
    def call(diarizer, number):
        samples, count = demo[number * 50000 :][:320000], number % 3 or None
        return diarizer(samples, sample_rate=16000, num_speakers=count, embeddings=True).format("json")

    shared, alone = diarkit.Diarizer(preset), diarkit.Diarizer(preset)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, [shared] * 6, range(6))) == [call(alone, number) for number in range(6)]


def test_a_used_diarizer_and_its_results_survive_pickling():
    diarizer = diarkit.Diarizer(settings={"speakers.max": 2})
    result, pickled = diarizer(DEMO), pickle.dumps(diarizer)
    assert len(pickled) < 10_000 and len(result.speakers) == 2
    assert pickle.loads(pickled)(DEMO) == result == pickle.loads(pickle.dumps(result))


def test_score_takes_turns_in_any_form(expected, truth):
    expected.write("found.rttm")
    rows = [tuple(turn[:3]) for turn in truth]
    for reference in (DEMO.with_suffix(".rttm"), truth, rows, {"demo": rows}):
        for hypothesis in ("found.rttm", expected, [expected], expected.turns, {"demo": expected}):
            assert diarkit.score(reference, hypothesis).der == pytest.approx(der(truth, expected.turns))
    assert diarkit.score([(0, 5, "a"), (5, 10, "b")], [(0, 6, 1), (6, 10, 2)], collar=0).der == pytest.approx(10)
    assert diarkit.score(truth, []).miss == 100
    for bad in (3, [(2, 1, "a")], [expected, expected], "missing.rttm", {"a": rows, "b": rows}):
        with pytest.raises(DiarkitError):
            diarkit.score(truth, bad)


def test_assign_gives_what_the_command_does(tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:03,000\nHello.\n")
    result = diarkit.Result("a", 9, [Turn(0, 1, "Bo"), Turn(1, 9, "Ann")])
    result.write("a.rttm")
    text = command("assign", "a.srt", "--rttm", "a.rttm").stdout
    assert "[Ann] Hello." in text
    assert [diarkit.assign("a.srt", turns) for turns in (result, result.turns, "a.rttm")] == [text] * 3
    with pytest.raises(DiarkitError, match="no turns"):
        diarkit.assign("a.srt", [])
