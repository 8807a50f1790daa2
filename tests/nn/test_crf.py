from itertools import pairwise, product

import pytest
import torch
from torch.testing import assert_close

from skpath.nn.crf import CRF
from skpath.nn.ragged import iter_buckets, scatter_rows, sort_by_step


def make_offsets(lengths):
    return torch.tensor([0, *lengths]).cumsum(0)


def make_crf(n_classes, transition_scale=1.0):
    torch.manual_seed(0)
    crf = CRF(n_classes).double()
    with torch.no_grad():
        crf.start_scores.normal_()
        crf.transition_scores.normal_(std=transition_scale)
        crf.self_transition_score.fill_(0.05 * transition_scale)
    return crf


def enumerate_paths(crf, emissions):
    """Return all code sequences of one tumor, and their log-probabilities."""
    length, n_classes = emissions.shape
    paths = torch.tensor(list(product(range(n_classes), repeat=length)))
    scores = crf.start_scores[paths[:, 0]] + emissions[torch.arange(length), paths].sum(1)
    scores = scores + crf.compute_transitions()[paths[:, :-1], paths[:, 1:]].sum(1)
    return paths, scores.log_softmax(0)


def compute_reference_loss(crf, emissions, labels):
    paths, scores = enumerate_paths(crf, emissions)
    return -scores[((paths == labels) | (labels < 0)).all(1)].logsumexp(0)


def compute_reference_marginal(crf, emissions, report):
    paths, scores = enumerate_paths(crf, emissions)
    return torch.stack([scores[paths[:, report] == code].logsumexp(0) for code in range(3)])


OFFSETS = make_offsets([3, 1, 0, 5, 2, 3])
TUMORS = [(start, end) for start, end in pairwise(OFFSETS.tolist()) if end > start]
LABELS = torch.tensor([0, -1, 0, 2, -1, 1, 2, 0, -1, -1, -1, 1, 1, 2])
SCALES = pytest.mark.parametrize(
    ("emission_scale", "transition_scale"), [(1, 1), (2000, 1), (300, 60)]
)


@SCALES
def test_likelihood_and_gradients_equal_enumeration(emission_scale, transition_scale):
    crf = make_crf(3, transition_scale)
    emissions = (emission_scale * torch.randn(14, 3).double()).requires_grad_()
    actual = crf.compute_loss(emissions, LABELS, OFFSETS)
    expected = sum(compute_reference_loss(crf, emissions[a:b], LABELS[a:b]) for a, b in TUMORS)
    assert_close(actual, expected)
    inputs = [emissions, *crf.parameters()]
    assert_close(torch.autograd.grad(actual, inputs), torch.autograd.grad(expected, inputs))


@SCALES
@pytest.mark.parametrize("online", [False, True])
def test_marginals_equal_enumeration(online, emission_scale, transition_scale):
    crf = make_crf(3, transition_scale)
    emissions = emission_scale * torch.randn(14, 3).double()
    expected = [
        compute_reference_marginal(
            crf, emissions[start : report + 1 if online else end], report - start
        )
        for start, end in TUMORS
        for report in range(start, end)
    ]
    assert_close(crf.compute_log_marginals(emissions, OFFSETS, online), torch.stack(expected))


def test_long_chain_with_large_emissions_keeps_precision():
    torch.manual_seed(0)
    crf = CRF(547)
    emissions = (100 * torch.randn(1000, 547)).requires_grad_()
    labels, offsets = torch.randint(-1, 547, (1000,)), make_offsets([1000])
    assert_close(crf.compute_log_marginals(emissions, offsets, False), emissions.log_softmax(1))
    loss = crf.compute_loss(emissions, labels, offsets)
    expected = torch.nn.functional.cross_entropy(
        emissions, labels, ignore_index=-1, reduction="sum"
    )
    assert_close(loss, expected)
    assert_close(torch.autograd.grad(loss, emissions), torch.autograd.grad(expected, emissions))


def test_empty_batch_has_zero_loss():
    crf, empty = CRF(3), torch.zeros(0, 3)
    assert crf.compute_log_marginals(empty, make_offsets([]), False).shape == (0, 3)
    assert crf.compute_loss(empty, torch.zeros(0).long(), make_offsets([0])) == 0


def test_self_transition_generalizes_to_unseen_code():
    crf = CRF(20)
    optimizer = torch.optim.Adam(crf.parameters(), lr=1e-3)
    for _ in range(200):
        optimizer.zero_grad()
        labels = torch.tensor([0, 0, 1, 1])
        crf.compute_loss(torch.zeros(4, 20), labels, make_offsets([2, 2])).backward()
        optimizer.step()
    emissions = torch.zeros(2, 20)
    emissions[0, 19] = 20
    assert crf.compute_log_marginals(emissions, make_offsets([2]), True)[1, 19].exp() > 0.7


@pytest.mark.parametrize("fill", [0, 0.75, 1])
def test_buckets_are_bounded_and_partition_items(fill):
    torch.manual_seed(0)
    offsets = make_offsets([0, 300, *torch.randint(0, 40, (200,)).tolist()])
    buckets = list(iter_buckets(offsets, max_items=100, min_fill=fill))
    for rows, positions, mask in buckets:
        assert mask.numel() <= 100 or len(rows) == 1
        assert mask.sum(1).min() >= max(1, fill * mask.shape[1] - 0.5)
        assert ((positions >= offsets[rows, None]) & (positions < offsets[rows + 1, None])).all()
    items = torch.cat([bucket.positions[bucket.mask] for bucket in buckets])
    assert items.sort().values.tolist() == list(range(offsets[-1]))
    lengths = scatter_rows(
        [b.mask.sum(1) for b in buckets], [b.rows for b in buckets], torch.zeros(202).long()
    )
    assert_close(lengths, offsets.diff())


def test_sort_by_step_matches_packed_sequence_order():
    for reverse, expected in [(False, [1, 4, 0, 2, 5, 3]), (True, [3, 5, 0, 2, 4, 1])]:
        order, sizes = sort_by_step(make_offsets([1, 3, 0, 2]), reverse)
        assert (order.tolist(), sizes) == (expected, [3, 2, 1])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_cpu():
    crf, emissions, results = make_crf(3), torch.randn(14, 3), []
    for device in ["cpu", "cuda"]:
        scores, labels, offsets = (t.to(device) for t in (emissions, LABELS, OFFSETS))
        loss = crf.to(device).compute_loss(scores, labels, offsets)
        gradients = torch.autograd.grad(loss, list(crf.parameters()))
        results.append([loss, *gradients, crf.compute_log_marginals(scores, offsets, False)])
    assert_close(*results, check_device=False)
