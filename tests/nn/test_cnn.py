import pytest
import torch
from torch.nn.functional import pad

from skpath.nn._kernels import conv_max_pool
from skpath.nn.batch import TokenBatch
from skpath.nn.cnn import CNNEncoder

DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
    ),
]


def make_batch(lengths, word_count, device="cpu"):
    offsets = torch.tensor([0, *lengths]).cumsum(0)
    return TokenBatch(torch.randint(word_count, (sum(lengths),)).to(device), offsets.to(device))


def compute_reference(encoder, vectors, batch):
    """Conv1d and max, one report at a time, in float64."""
    rows = []
    for words in batch.words.split(batch.offsets.diff().tolist()):
        maxima = []
        for weights in encoder.filters:
            taps, filters, dim = weights.shape
            convolution = torch.nn.Conv1d(dim, filters, taps, bias=False)
            signal = pad(vectors[words].T.double(), (0, taps - 1 + (len(words) == 0)))
            weight = {"weight": weights.permute(1, 2, 0).double()}
            maxima.append(torch.func.functional_call(convolution, weight, signal).max(dim=1).values)
        rows.append(torch.relu(torch.cat(maxima) + encoder.bias))
    return torch.stack(rows).float()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("lengths", [[40, 0, 1, 3, 97, 28, 32], [0, 0], [3000, 5, 2500]])
@pytest.mark.parametrize("word_count", [50, 2500])  # one chunk of the table, and several
def test_values_and_gradients_match_conv1d(word_count, lengths, device):
    torch.manual_seed(0)
    encoder = CNNEncoder(12, (1, 3, 5), 37).to(device)
    torch.nn.init.normal_(encoder.bias, std=0.3)
    vectors = torch.randn(word_count, 12, device=device, requires_grad=True)
    batch = make_batch(lengths, word_count, device)
    grad_output = torch.randn(len(lengths), encoder.output_dim, device=device)
    inputs = [vectors, *encoder.parameters()]

    actual, expected = encoder(vectors, batch), compute_reference(encoder, vectors, batch)

    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(
        torch.autograd.grad(actual, inputs, grad_output),
        torch.autograd.grad(expected, inputs, grad_output),
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_cpu_and_gpu_kernels_find_same_windows(dtype, monkeypatch):
    monkeypatch.setattr(conv_max_pool, "_TOKENS_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    torch.manual_seed(0)
    table = torch.randint(-9, 9, (6, 3, 70)).to(dtype)  # few words and values: many ties
    table[5] = 0
    layout = conv_max_pool.build_layout(
        make_batch([64, 0, 2, 30, 500], 5), max_taps=4, padding_index=5
    )
    torch.testing.assert_close(
        conv_max_pool._scan_in_threads(table, layout),
        conv_max_pool._reduce_in_blocks(table.float(), layout),
    )


def test_mixed_precision_applies_only_in_training():
    torch.manual_seed(0)
    encoder = CNNEncoder(16, (3,), 20, mixed_precision=True)
    vectors, batch = torch.randn(30, 16), make_batch([50, 9], 30)
    expected = compute_reference(encoder, vectors, batch)
    torch.testing.assert_close(encoder.train()(vectors, batch), expected, atol=0.02, rtol=0.02)
    torch.testing.assert_close(encoder.eval()(vectors, batch), expected)


def test_cpu_and_gpu_kernels_compute_same_gradients():
    torch.manual_seed(0)
    grad_output = torch.randn(5, 7).relu()
    arguments = (
        torch.randn(6, 4),
        torch.randn(3, 7, 4),
        torch.randint(6, (40,)),
        torch.randint(37, (5, 7)),
    )
    torch.testing.assert_close(
        conv_max_pool.compute_window_gradients(grad_output, *arguments),
        conv_max_pool._compute_dense_gradients(grad_output, *arguments),
    )
