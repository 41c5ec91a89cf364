"""Stand-ins for the pretrained models, small enough to make in a test."""

import numpy as np
import onnx
from onnx import helper, numpy_helper


def _save(path, nodes, shapes, constants, metadata=None):
    ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name, shape in shapes.items()]
    arrays = [numpy_helper.from_array(np.asarray(value, np.float32), name) for name, value in constants.items()]
    nodes = [helper.make_node(kind, inputs.split(), [output], **options) for kind, inputs, output, options in nodes]
    graph = helper.make_graph(nodes, "tiny", *ends, arrays)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def segmentation(path):
    """One speaker talks wherever the signal is loud."""
    nodes = [
        ("Abs", "wave", "size", {}),
        ("AveragePool", "size", "level", {"kernel_shape": [991], "strides": [270]}),
        ("Transpose", "level", "frames", {"perm": [0, 2, 1]}),
        ("Mul", "frames gain", "scaled", {}),
        ("Add", "scaled bias", "logits", {}),
        ("LogSoftmax", "logits", "classes", {"axis": 2}),
    ]
    constants = {"gain": [0, 200, 0, 0, 0, 0, 0], "bias": [0, -6, *[-20] * 5]}
    return _save(path, nodes, {"wave": ["n", 1, "samples"], "classes": ["n", "frames", 7]}, constants)


def embedding(path, scale=1.0, names=("feature", "embedding"), **metadata):
    """A voice is the covariance of its bands."""
    nodes = [
        ("Mul", f"{names[0]} scale", "scaled", {}),
        ("Transpose", "scaled", "bands", {"perm": [0, 2, 1]}),
        ("MatMul", "bands scaled", "scatter", {}),
        ("Flatten", "scatter", names[1], {}),
    ]
    return _save(path, nodes, {names[0]: ["n", "frames", 80], names[1]: ["n", 6400]}, {"scale": scale}, metadata)


def pooling_embedding(path):
    """A voice is the power of its bands, averaged as in CAM++: every other frame, in windows of 100."""
    nodes = [
        ("Mul", "feature feature", "power", {}),
        ("Transpose", "power", "bands", {"perm": [0, 2, 1]}),
        ("AveragePool", "bands", "halved", {"kernel_shape": [1], "strides": [2]}),
        (
            "AveragePool",
            "halved",
            "windows",
            {"kernel_shape": [100], "strides": [100], "ceil_mode": 1, "count_include_pad": 1},
        ),
        ("ReduceMean", "windows", "embedding", {"axes": [2], "keepdims": 0}),
    ]
    return _save(path, nodes, {"feature": ["n", "frames", 80], "embedding": ["n", 80]}, {})
