"""What makes `accurate` quicker must leave its answers nearly as they were."""

import numpy as np
import onnx
import pytest
import tiny_onnx
from conftest import DEMO
from onnx import helper, numpy_helper

import diarkit
from diarkit.models import quantising
from diarkit.models.pretrained import SpeakerEmbedding

runtime = pytest.importorskip("onnxruntime")


def two_way_lstm(rng):
    shapes = {"W": (2, 64, 20), "R": (2, 64, 16), "B": (2, 128)}
    sizes = rng.uniform(0.02, 0.4, (2, 64, 1))  # Each unit needs its own scale.
    arrays = {name: rng.normal(size=shape) * (sizes if name != "B" else 0.1) for name, shape in shapes.items()}
    node = helper.make_node("LSTM", ["x", *shapes], ["y"], direction="bidirectional", hidden_size=16)
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)] for name in "xy"]
    weights = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in arrays.items()]
    graph = helper.make_graph([node], "lstm", *ends, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8).SerializeToString()


def test_an_lstm_in_integers_agrees_with_the_original_and_is_made_once(rng, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    original, signal = two_way_lstm(rng), {"x": rng.normal(size=(50, 2, 20)).astype(np.float32)}
    quantised = quantising.quantised(original)
    exact, rough = (runtime.InferenceSession(each).run(None, signal)[0] for each in (original, quantised))
    assert 0 < np.abs(rough - exact).mean() < 0.03 * np.abs(exact).mean()

    monkeypatch.setenv("XDG_CACHE_HOME", str(DEMO))  # Nothing can be kept under a file.
    assert quantising.quantised(original) == quantised
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delattr(quantising, "with_integer_lstms")
    assert quantising.quantised(original) == quantised


def test_only_a_repeated_voice_gets_half_a_sample(demo, tmp_path, monkeypatch):
    seconds, embed = [], SpeakerEmbedding.embed
    monkeypatch.setattr(SpeakerEmbedding, "embed", lambda self, x: seconds.append(len(x) / 16000) or embed(self, x))
    settings = {"plda.method": "pretrained", "pretrained.embedding": str(tiny_onnx.embedding(tmp_path / "a.onnx"))}
    # Each of the two windows of stage 6 has clusters of its own for the same three voices.
    settings |= {"pretrained.sample": 4, "speakers.usual_speech": 50, "vb.fb": 20}
    diarkit.diarize(np.r_[demo, demo[1234:] / 2], sample_rate=16000, settings=settings)
    assert seconds.count(4) == 3 and len(seconds) >= 6 and max(set(seconds) - {4}) == 2
