"""Samples as other libraries hold them."""

from importlib.util import find_spec

import numpy as np
import pytest
from conftest import needs

import diarkit


class TensorWithGradients:
    """As PyTorch's, it gives NumPy its values only once it is detached."""

    def __init__(self, values, requires_grad=True):
        self.values, self.requires_grad = values, requires_grad

    def __array__(self, dtype=None, copy=None):
        if self.requires_grad:
            raise RuntimeError("requires grad")
        return self.values

    def detach(self):
        return TensorWithGradients(self.values, requires_grad=False)

    def is_floating_point(self):
        return True

    cpu = float = lambda self: self


def turns_of(samples):
    return diarkit.diarize(samples, sample_rate=16000).turns


def test_a_tensor_with_gradients_is_taken_as_its_values(demo):
    assert turns_of(TensorWithGradients(demo[:80000])) == turns_of(demo[:80000]) != []


@pytest.mark.torch
@needs(find_spec("torch"), "torch")
def test_real_tensors(demo):
    import torch

    tensor = torch.tensor(demo[None, :80000], dtype=torch.bfloat16, requires_grad=True)
    assert turns_of(tensor) == turns_of(tensor.detach().float().numpy()) != []


@pytest.mark.parametrize("samples", [[], np.zeros((2, 0), np.float32)])
def test_an_empty_array_is_called_empty(samples):
    with pytest.raises(diarkit.DiarkitError, match="the array is empty"):
        turns_of(samples)
