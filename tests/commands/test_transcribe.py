import argparse
import json
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import docx
import numpy as np
import pytest
import soundfile
from conftest import DEMO, call, command, needs, refusal

from diarkit.commands import transcribe
from diarkit.errors import DiarkitError

pytestmark = pytest.mark.usefixtures("in_scratch")


def run(*arguments):
    transcribe.add_arguments(parser := argparse.ArgumentParser())
    transcribe.run(parser.parse_args(list(map(str, arguments))))


@pytest.fixture
def word_a_turn(monkeypatch, truth):
    """In place of the library: it hears one word in the middle of each of the demo's long turns."""
    for name in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):  # Loading sets them, and the test undoes it.
        monkeypatch.setenv(name, "1")
    middles = [((turn.start + turn.end) / 2, turn.speaker) for turn in truth if turn.end - turn.start > 3]
    words = [SimpleNamespace(start=time, end=time + 0.3, word=f" {name}.") for time, name in middles]
    segments = [SimpleNamespace(start=word.start, end=word.end, text=word.word, words=[word]) for word in words]
    model = SimpleNamespace(supported_languages=["en"], transcribe=lambda samples, **_: (segments, None))
    monkeypatch.setitem(sys.modules, "faster_whisper", SimpleNamespace(WhisperModel=lambda *_, **__: model))


def test_a_folder_gets_a_transcript_for_each_recording_that_can_be_read(word_a_turn):
    Path("broken.wav").write_text("no sound")
    soundfile.write("silence.wav", np.zeros(16000), 16000)
    with pytest.raises(DiarkitError, match=r"broken\.wav"):
        run("broken.wav", DEMO, "silence.wav", "-o", "out", "--format", "json")
    assert json.loads(Path("out/silence.json").read_text())["segments"] == []
    pairs = {(each["text"], each["speaker"]) for each in json.loads(Path("out/demo.json").read_text())["segments"]}
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([DEMO, "-o", "a.pdf"], "a.pdf: its suffix names no format"),
        ([DEMO, DEMO.with_suffix(".rttm"), "-o", "a.txt"], "holds one recording"),
        (["-", "-o", "a.txt"], "must be a file"),
        ([DEMO, "-o", "a.txt", "--language", "english"], "knows only en"),
    ],
)
def test_refusals(word_a_turn, arguments, cause):
    with pytest.raises(DiarkitError, match=cause):
        run(*arguments)


def test_the_missing_extra_is_named(word_a_turn, monkeypatch):
    monkeypatch.setitem(sys.modules, "faster_whisper", None)
    with pytest.raises(DiarkitError, match="extra `transcribe`"):
        run(DEMO, "-o", "a.txt")


@pytest.mark.hub
@needs(all(map(find_spec, ["faster_whisper", "transformers", "torch"])), "faster-whisper, transformers and torch")
def test_the_real_library_takes_the_demo_to_a_document_and_a_page(truth):
    converter = (sys.executable, "-m", "ctranslate2.converters.transformers")
    call(*converter, "--model", "openai/whisper-tiny", "--output_dir", "tiny", "--copy_files", "tokenizer.json")
    command("transcribe", DEMO, "--whisper", "tiny", "-o", "demo.docx", "--format", "html", "--format", "json")

    segments = json.loads(Path("demo.json").read_text(encoding="utf-8"))["segments"]
    words = [word for segment in segments for word in segment["words"]]
    names = dict(zip(dict.fromkeys(turn.speaker for turn in truth), ["speaker1", "speaker2", "speaker3"], strict=True))
    right = [
        any(names[t.speaker] == word["speaker"] and t.start < word["end"] and word["start"] < t.end for t in truth)
        for word in words
    ]
    assert len(words) > 80 and np.mean(right) > 0.9

    document = "\n".join(paragraph.text for paragraph in docx.Document("demo.docx").paragraphs)
    longest = max((word["word"].strip() for word in words if word["word"].strip().isalpha()), key=len)
    assert "speaker3" in document and longest in document
    assert longest in Path("demo.html").read_text(encoding="utf-8")

    Path("empty").mkdir()
    assert "empty: could not be loaded" in refusal("transcribe", DEMO, "--whisper", "empty", "-o", "a.txt")
