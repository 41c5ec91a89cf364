"""Recurrent layers in 8-bit integers, which take half the time."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from diarkit.files.text import publishing
from diarkit.models.hub import library

LARGEST = 63  # With all 8 bits, sums overflow on processors without VNNI.
RUNTIME_DOMAIN = "com.microsoft"
LSTM_INPUTS = 8


def quantised(content: bytes) -> bytes:
    """It is kept in the user's cache, since the library that makes it takes half a second to import."""
    if b"LSTM" not in content:
        return content
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    kept = cache / "diarkit" / f"{hashlib.sha256(content).hexdigest()}.{LARGEST}.onnx"
    with suppress(OSError):
        return kept.read_bytes()
    made = with_integer_lstms(content)
    with suppress(OSError), publishing(kept) as temporary:
        temporary.write_bytes(made)
    return made


def with_integer_lstms(content: bytes) -> bytes:
    """An ONNX model whose LSTMs have become onnxruntime's DynamicQuantizeLSTM, with a scale for each gate's unit."""
    onnx = library("onnx")
    model = onnx.load_model_from_string(content)
    stored = {each.name: each for each in model.graph.initializer if each.data_location != each.EXTERNAL}
    layers = [node for node in model.graph.node if node.op_type == "LSTM" and stored.keys() >= {*node.input[1:3]}]
    for number, node in enumerate(layers):
        node.op_type, node.domain = "DynamicQuantizeLSTM", RUNTIME_DOMAIN
        node.input.extend([""] * (LSTM_INPUTS - len(node.input)))
        for place in (1, 2):  # the weights of the input and of the state
            weights = onnx.numpy_helper.to_array(stored[node.input[place]]).mT
            scales = np.abs(weights).max(axis=1).clip(1e-12) / LARGEST
            arrays = np.rint(weights / scales[:, None]).astype(np.int8), scales, np.zeros(scales.shape, np.int8)
            names = [f"integer_lstm.{number}.{place}.{part}" for part in ("weights", "scales", "zeros")]
            model.graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays, names))
            node.input[place] = names[0]
            node.input.extend(names[1:])
    if layers:
        model.opset_import.append(onnx.helper.make_opsetid(RUNTIME_DOMAIN, 1))
    return model.SerializeToString()
