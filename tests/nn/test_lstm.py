from itertools import pairwise

import pytest
import torch
from torch.testing import assert_close

from skpath.nn import lstm
from skpath.nn.batch import TokenBatch
from skpath.nn.lstm import LSTMEncoder

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def make_inputs(lengths, device="cpu"):
    torch.manual_seed(0)
    offsets = torch.tensor([0, *lengths]).cumsum(0)
    batch = TokenBatch(torch.randint(30, (sum(lengths),)).to(device), offsets.to(device))
    return LSTMEncoder(6, 5).to(device), torch.randn(30, 6).to(device).requires_grad_(), batch


def compute_reference(encoder, vectors, batch):
    rows = []
    for start, end in pairwise(batch.offsets.tolist()):
        text = vectors[batch.words[start:end]]
        if start == end:
            rows.append(vectors.new_zeros(encoder.output_dim))
        else:
            states = torch.cat(
                [encoder.forward_lstm(text)[0], encoder.backward_lstm(text.flip(0))[0]], dim=1
            )
            rows.append(states.amax(0))
    return torch.stack(rows)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
@pytest.mark.parametrize("small_blocks", [False, True])
def test_values_and_gradients_match_reference(device, small_blocks, monkeypatch):
    if small_blocks:
        monkeypatch.setattr(lstm, "_CPU_BLOCK_LIMITS", (2, 6, 0.8))
        monkeypatch.setattr(lstm, "_GPU_BLOCK_LIMITS", (2, 6, 0.5))
        monkeypatch.setattr(lstm, "_CHUNK_TOKENS", 20)
    encoder, vectors, batch = make_inputs([3, 0, 40, 1, 17, 17, 0, 150, 2, 9], device)
    encoder.eval()
    tolerance = 1e-4 if device == "cpu" else 2e-2  # cuDNN multiplies in TF32
    tolerances = {"atol": tolerance, "rtol": tolerance}
    actual, expected = encoder(vectors, batch), compute_reference(encoder, vectors, batch)
    assert_close(actual, expected, **tolerances)
    with torch.no_grad():
        assert_close(encoder(vectors, batch), expected, **tolerances)
    inputs, grad_output = [vectors, *encoder.parameters()], torch.randn_like(actual)
    gradients = [torch.autograd.grad(output, inputs, grad_output) for output in (actual, expected)]
    assert_close(*gradients, **tolerances)


@pytest.mark.parametrize("lengths", [[], [0], [0, 0]])
def test_empty_reports_map_to_zeros(lengths):
    encoder, vectors, batch = make_inputs(lengths)
    actual = encoder(vectors[:0], batch)
    actual.sum().backward()
    assert_close(actual, torch.zeros(len(lengths), 10))
    assert not vectors.grad.any()


def test_saved_activations_are_bounded(monkeypatch):
    monkeypatch.setattr(lstm, "_CHUNK_TOKENS", 5_000)

    def count_saved_values(length):
        encoder, vectors, batch = make_inputs([length])
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
            encoder(vectors, batch)
        return sum(sizes)

    assert count_saved_values(40_000) < 1.1 * count_saved_values(10_000)
