"""Commands and calls do what was asked, however they are started and stopped."""

import concurrent.futures.process
import fcntl
import json
import logging
import ntpath
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
import threadpoolctl
from conftest import DEMO, ROOT, call, command, recipe, refusal
from diarkit.pipeline import batch, progress
from test_launchers import is_unlocked, wait_until

import diarkit
from diarkit.corpora.corpus import Corpus
from diarkit.export import page
from diarkit.stages.presets import load_settings

pytestmark = pytest.mark.usefixtures("in_scratch")


def test_a_suffix_names_the_file_and_its_format(tmp_path):
    command("diarize", DEMO, "-o", "result.JSON")
    assert json.loads((tmp_path / "result.JSON").read_text())["recording"] == "demo"
    command("diarize", DEMO, "-o", "turns.txt", "--format", "rttm")
    assert (tmp_path / "turns.txt").read_text().startswith("SPEAKER demo")
    command("diarize", DEMO, "-o", "folder.json/")
    assert (tmp_path / "folder.json/demo.rttm").exists()


def test_several_recordings_in_one_file(tmp_path):
    shutil.copy(DEMO, "other.opus")
    command("diarize", DEMO, "other.opus", "-o", "all.csv")
    assert (tmp_path / "all.csv").read_text() == command("diarize", DEMO, "other.opus", "--format", "csv").stdout
    assert "holds one recording" in refusal("diarize", DEMO, "other.opus", "-o", "all.html")


def test_a_repeated_format_writes_them_all(tmp_path):
    formats = ("--format", "json", "--format", "csv")
    command("diarize", DEMO, "-o", "out", *formats)
    command("diarize", DEMO, "-o", "out/x.json", *formats)
    assert sorted(path.name for path in tmp_path.glob("out/*")) == ["demo.csv", "demo.json", "x.csv", "x.json"]
    assert "takes one --format" in refusal("diarize", DEMO, *formats)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_command(tmp_path, stop):
    for name in "ab":
        os.mkfifo(f"{name}.wav")
    with Path("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        arguments = [sys.executable, "-m", "diarkit", "diarize", "a.wav", "b.wav", "--nj", "2"]
        process = subprocess.Popen(arguments, pass_fds=[lock.fileno()])
    with Path("a.wav").open("wb"), Path("b.wav").open("wb"):  # Both workers are now waiting for audio.
        process.send_signal(stop)
        process.wait()
        wait_until(lambda: is_unlocked("lock"))


@pytest.mark.parametrize(("redirection", "cause"), [(">&-", "output is closed"), (">/dev/full", "No space left")])
def test_an_output_that_takes_nothing(redirection, cause):
    shell = ("bash", "-c", f'unset PYTHONUNBUFFERED; "$@" {redirection}', "-", sys.executable, "-m", "diarkit")
    assert cause in call(*shell, "diarize", DEMO, status=1).stderr.splitlines()[-1]
    call(*shell, "diarize", DEMO, "-o", "out")


def test_progress_is_logged_where_there_is_no_terminal(monkeypatch, caplog):
    monkeypatch.setattr(progress, "FIRST_LINE", 0)
    with caplog.at_level(logging.INFO, "diarkit"):
        diarkit.diarize(DEMO)
    assert "demo.opus: read 0 of about 1 minutes" in caplog.text


def test_help_is_only_help():
    for script in [ROOT / "run.sh", *ROOT.glob("steps/**/*.sh")]:
        text = call(script, "--help").stdout
        assert script.name in text and "shellcheck" not in text


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_the_recipe_uses_the_cores_that_it_may(demo):
    for name in "ab":
        soundfile.write(f"{name}.wav", demo[:16000], 16000)
    core = {min(os.sched_getaffinity(0))}
    done = recipe("--audio", ".", "--exp", "exp", "--stop-stage", 1, preexec_fn=lambda: os.sched_setaffinity(0, core))
    assert "1 of 1 jobs" in done.stderr


def test_tuning_goes_on_past_an_unreadable_recording(tmp_path, demo):
    for name in "abc":
        soundfile.write(f"{name}.wav", demo[:48000], 16000)
        (tmp_path / f"{name}.rttm").write_text(f"SPEAKER {name} 1 0.6 2.4 <NA> <NA> ann <NA> <NA>\n")
    (tmp_path / "a.wav").write_text("not audio")
    assert "a.wav: not audio" in refusal("tune", ".", "--config", "bic", "-o", "tuned.yaml")
    assert load_settings("tuned.yaml") == load_settings("bic")


def test_overlapping_calls_leave_blas_as_it_was():
    def blas_threads():
        return {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"}

    before, during = blas_threads(), []
    with concurrent.futures.ThreadPoolExecutor() as pool:
        calls = []
        for name in "ab":  # Each call waits for its audio, so the first to start is also the first to end.
            os.mkfifo(name)
            calls.append((pool.submit(diarkit.diarize, name), Path(name).open("wb")))  # noqa: SIM115
        for future, pipe in calls:
            during.append(min(blas_threads()))
            with pipe:
                pipe.write(DEMO.read_bytes())
            future.exception()
    assert all(future.result().turns for future, _ in calls)
    assert (during, blas_threads()) == ([1, 1], before)


@pytest.mark.parametrize(
    "arguments",
    [
        {"config": 3},
        {"config": None},
        {"model": 3},
        {"settings": ["vb.fb"]},
        {"settings": {3: 4}},
        {"num_speakers": np.arange(2)},
        {"num_speakers": "2"},
        {"channel": [1]},
        {"speech": 5},
        {"speakers": 2},
        {"audio": None},
        {"audio": [0.1], "sample_rate": "fast"},
        {"audio": [0.1], "sample_rate": float("nan")},
        {"audio": [[0.1], []], "sample_rate": 8000},
    ],
    ids=str,
)
def test_wrongly_typed_arguments_raise_our_error(arguments):
    with pytest.raises(diarkit.DiarkitError):
        diarkit.diarize(**{"audio": DEMO} | arguments)


def test_a_result_that_cannot_be_written_raises_our_error():
    for arguments in ([3], ["a.rttm", ["json"]], [DEMO / "a.rttm"]):
        with pytest.raises(diarkit.DiarkitError):
            diarkit.Result("a", 1, []).write(*arguments)


class WindowsPath(PureWindowsPath):
    def resolve(self):
        return self

    def as_uri(self):
        return f"file:///{self.as_posix()}"


@pytest.mark.parametrize(
    ("folder", "link"), [("C:/work/pages", "../audio/a.wav"), ("D:/", "file:///C:/work/audio/a.wav")]
)
def test_a_page_made_on_simulated_windows_links_to_its_audio(monkeypatch, folder, link):
    monkeypatch.setattr(page, "os", SimpleNamespace(path=ntpath, fsencode=os.fsencode))
    result = diarkit.Result("a", 1, [], audio=WindowsPath("C:/work/audio/a.wav"))
    assert f'"audio":"{link}"' in page.format_page(result, WindowsPath(folder))


def test_simulated_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    asked = []

    def pool(workers, *_):
        asked.append(workers)
        raise InterruptedError

    monkeypatch.setattr(batch, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(concurrent.futures.process, "ProcessPoolExecutor", pool)
    with suppress(InterruptedError):
        next(batch.diarize_all(Corpus({str(number): DEMO for number in range(99)}), load_settings(), None, 96))
    assert asked == [61]


def test_accelerate_is_limited_before_numpy_loads():
    watch = "lambda kind, what: kind == 'import' and what[0] == 'numpy' and print(os.getenv('VECLIB_MAXIMUM_THREADS'))"
    program = f"import os, sys; sys.addaudithook({watch}); from diarkit.commands.main import main; main()"
    done = call("env", "-u", "VECLIB_MAXIMUM_THREADS", sys.executable, "-c", program, "diarize", DEMO)
    assert done.stdout.splitlines()[0] == "1"
