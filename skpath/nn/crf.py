"""A linear-chain conditional random field over the reports of each tumor."""

import torch
from torch import Tensor, nn

from skpath.nn.ragged import sort_by_step

_SELF_TRANSITION_SCALE = 30.0  # Adam at 1e-3 then moves that score by up to 3 nats in 100 steps


class CRF(nn.Module):
    """Scores a tumor's codes by a start score, each report's emission and each transition.

    There is no end score, which would reveal to a report whether a later one exists. All codes
    share one self-transition score, because a rare code's own transition is never observed.
    Untrained, the field treats the reports as independent.

    In all methods `emissions` has shape (reports, classes), and the reports of tumor t, in order,
    are ``offsets[t]:offsets[t + 1]``.

    Parameters
    ----------
    n_classes : int
        The number of codes.
    """

    def __init__(self, n_classes: int) -> None:
        super().__init__()
        self.start_scores = nn.Parameter(torch.zeros(n_classes))
        self.transition_scores = nn.Parameter(torch.zeros(n_classes, n_classes))
        self.self_transition_score = nn.Parameter(torch.zeros(()))

    def compute_transitions(self) -> Tensor:
        """Return the score of a transition from the row's code to the column's."""
        diagonal = _SELF_TRANSITION_SCALE * self.self_transition_score
        return self.transition_scores + torch.diag(diagonal.expand(len(self.start_scores)))

    def compute_loss(
        self, emissions: Tensor, labels: Tensor, offsets: Tensor, weights: Tensor | None = None
    ) -> Tensor:
        """Sum -log P(labels) over the tumors. A label of -1 is missing, and is marginalized.

        `weights` has one entry for each report, and must be constant within a tumor.
        """
        codes = torch.arange(len(self.start_scores), device=labels.device)
        is_excluded = (labels[:, None] >= 0) & (labels[:, None] != codes)
        scores = emissions.double()
        scores = torch.stack([scores, scores.masked_fill(is_excluded, -torch.inf)], dim=1)
        messages = _compute_messages(scores, offsets, self.start_scores, self._compute_factors())
        log_normalizers = (scores + messages).logsumexp(-1)
        losses = log_normalizers[:, 0] - log_normalizers[:, 1]
        return (losses if weights is None else weights * losses).sum().to(emissions.dtype)

    def compute_log_marginals(self, emissions: Tensor, offsets: Tensor, online: bool) -> Tensor:
        """Return each report's log-probabilities, conditioned on its whole tumor.

        With `online`, they are conditioned only on the reports up to and including it.
        """
        scores, factors = emissions.double(), self._compute_factors()
        total = scores + _compute_messages(scores, offsets, self.start_scores, factors)
        if not online:
            end_scores = torch.zeros_like(self.start_scores)
            total = total + _compute_messages(scores, offsets, end_scores, factors.T, reverse=True)
        return total.log_softmax(-1).to(emissions.dtype)

    def _compute_factors(self) -> Tensor:
        """Exponentiate the transitions, up to a constant that cancels in every probability."""
        transitions = self.compute_transitions().double()
        return (transitions - transitions.detach().max()).exp()


def _compute_messages(
    scores: Tensor, offsets: Tensor, initial: Tensor, factors: Tensor, reverse: bool = False
) -> Tensor:
    """Return the log-message from the preceding reports to each code of each report.

    `scores` and the result have shape (reports, ..., classes). Every step is normalized, so some
    code has a probability of at least 1 / classes, and no message is smaller than that times the
    minimum factor. In float64 that prevents underflow for any emissions and length, provided that
    the transitions differ by less than 700 nats.
    """
    if not len(scores):
        return scores
    order, sizes = sort_by_step(offsets, reverse)
    steps = scores.index_select(0, order).split(sizes)
    messages = [initial.double().expand_as(steps[0])]
    for step, active_count in zip(steps, sizes[1:], strict=False):
        belief = (messages[-1] + step)[:active_count].softmax(-1)
        messages.append((belief @ factors).log())
    return torch.empty_like(scores).index_copy(0, order, torch.cat(messages))
