from itertools import groupby, pairwise

import pytest
import torch
from torch.nn.functional import elu
from torch.testing import assert_close

from skpath.nn import hisan
from skpath.nn.batch import TokenBatch
from skpath.nn.hisan import HiSANEncoder

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICES = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])


def make_inputs(reports=None, device="cpu", dropout=0.0):
    torch.manual_seed(0)
    if reports is None:
        sampled = [torch.randint(-5, 30, (n,)).clamp(min=0).tolist() for n in (200, 30, 170, 5, 90)]
        reports = [[], [0, 0], [4], [5, 6], *sampled, [0, 7, 0, 0, 8, 0], [9, 3] * 25, []]
    words = torch.tensor([word for report in reports for word in report], dtype=torch.int64)
    offsets = torch.tensor([0, *map(len, reports)]).cumsum(0)
    encoder = HiSANEncoder(6, 12, 3, dropout)
    with torch.no_grad():
        for parameter in encoder.parameters():
            parameter.normal_(std=0.5)
    vectors = torch.randn(30, 6).to(device).requires_grad_()
    return encoder.to(device), vectors, TokenBatch(words.to(device), offsets.to(device))


def compute_reference_block(level, inputs, page):
    tables = [elu(inputs @ w.T + b) for w, b in zip(level.weights, level.biases, strict=True)]
    page_index = torch.arange(len(inputs), device=inputs.device) // page
    heads = []
    for target, q, k, v in zip(level.target, *(t.split(4, dim=1) for t in tables), strict=True):
        scores = (q @ k.T / 2).masked_fill(page_index[:, None] != page_index, -torch.inf)
        attended = scores.softmax(1) @ v
        heads.append((attended @ target / 2).softmax(0) @ attended)
    return torch.cat(heads)


def compute_reference(encoder, vectors, batch, page):
    rows = []
    for start, end in pairwise(batch.offsets.tolist()):
        lines = [
            compute_reference_block(encoder.word_level, vectors[list(line)], 50)
            for is_word, line in groupby(batch.words[start:end].tolist(), bool)
            if is_word
        ]
        empty = vectors.new_zeros(encoder.output_dim)
        rows.append(
            compute_reference_block(encoder.line_level, torch.stack(lines), page)
            if lines
            else empty
        )
    return torch.stack(rows)


@DEVICES
@pytest.mark.parametrize(
    ("page", "chunk_cost"), [(1024, 100_000), (1024, 1), (4, 100_000), (4, 100)]
)
def test_values_and_gradients_match_reference(device, page, chunk_cost, monkeypatch):
    monkeypatch.setattr(hisan, "_PAGE_LINES", page)
    monkeypatch.setattr(hisan, "_CHUNK_COST", chunk_cost)
    encoder, vectors, batch = make_inputs(device=device)
    tolerances = {"atol": 1e-4, "rtol": 1e-4}
    actual, expected = encoder(vectors, batch), compute_reference(encoder, vectors, batch, page)
    assert_close(actual, expected, **tolerances)
    with torch.no_grad():
        assert_close(encoder(vectors, batch), expected, **tolerances)
    inputs, grad_output = [vectors, *encoder.parameters()], torch.randn_like(actual)
    gradients = [torch.autograd.grad(output, inputs, grad_output) for output in (actual, expected)]
    assert_close(*gradients, **tolerances)


@DEVICES
def test_checkpointing_reproduces_dropout_masks(device, monkeypatch):
    monkeypatch.setattr(hisan, "_CHUNK_COST", 100)

    def compute_gradient():
        encoder, vectors, batch = make_inputs(device=device, dropout=0.5)
        return torch.autograd.grad(encoder(vectors, batch).sum(), vectors), torch.rand(3)

    checkpointed = compute_gradient()
    monkeypatch.setattr(hisan, "run_checkpointed", lambda function, _, vectors: function(vectors))
    assert_close(checkpointed, compute_gradient())


def test_dropout_applies_only_in_training():
    encoder, vectors, batch = make_inputs(dropout=0.5)
    assert not encoder(vectors, batch).equal(encoder(vectors, batch))
    assert encoder.eval()(vectors, batch).equal(encoder(vectors, batch))


@pytest.mark.parametrize("reports", [[], [[]], [[0], [], [0, 0]]])
def test_empty_reports_map_to_zeros(reports):
    encoder, vectors, batch = make_inputs(reports)
    actual = encoder(vectors, batch)
    actual.sum().backward()
    assert_close(actual, torch.zeros(len(reports), 12))
    assert not vectors.grad.any()


def test_init_raises_if_heads_do_not_divide_attention_dim():
    with pytest.raises(ValueError, match="multiple of n_heads=3; got 10"):
        HiSANEncoder(6, 10, 3, 0.0)
