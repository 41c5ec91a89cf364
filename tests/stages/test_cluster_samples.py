"""How much speech the pretrained embedding is given."""

import numpy as np
import pytest
import tiny_onnx

import diarkit
from diarkit.models.pretrained import SpeakerEmbedding

pytest.importorskip("onnxruntime")


def test_only_a_repeated_voice_gets_half_a_sample(demo, tmp_path, monkeypatch):
    seconds, embed = [], SpeakerEmbedding.embed
    monkeypatch.setattr(SpeakerEmbedding, "embed", lambda self, x: seconds.append(len(x) / 16000) or embed(self, x))
    settings = {"plda.method": "pretrained", "pretrained.embedding": str(tiny_onnx.embedding(tmp_path / "a.onnx"))}
    # Each of the two windows of stage 6 has clusters of its own for the same three voices.
    settings |= {"pretrained.sample": 4, "speakers.usual_speech": 50, "vb.fb": 20}
    diarkit.diarize(np.r_[demo, demo[1234:] / 2], sample_rate=16000, settings=settings)
    assert seconds.count(4) == 3 and len(seconds) >= 6 and max(set(seconds) - {4}) == 2
