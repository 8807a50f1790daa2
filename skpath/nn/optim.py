"""An optimizer whose step on a word embedding table costs the same for any vocabulary size."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class RowAdam(torch.optim.Adam):
    """Adam that also accepts sparse gradients, which must contain each row at most once.

    A parameter with a sparse gradient has no momentum, and one second moment for each row. A row's
    moment also decays in the steps that skip the row, so a rare word takes the same large steps as
    under dense Adam.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update the parameters, after calling `closure` if it is given."""
        with torch.enable_grad():
            loss = closure() if closure else None
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and parameter.grad.is_sparse:
                    self._update_rows(parameter, group["lr"], group["betas"][1], group["eps"])
                    parameter.grad = None  # so that Adam skips it
        super().step()
        return loss

    @torch.no_grad()
    def _update_rows(self, table: Tensor, lr: float, decay: float, eps: float) -> None:
        rows, gradient = get_sparse_gradient(table)
        state = self.state[table]
        if not state:
            state.update(step=0, moment=table.new_zeros(len(table)))
            state.update(last_step=rows.new_zeros(len(table)))
        step = state["step"] = int(state["step"]) + 1  # load_state_dict converts it to a tensor
        last_step = state["last_step"]
        squares = torch.linalg.vector_norm(gradient, dim=1).square() / table.shape[1]
        moment = state["moment"][rows] * decay ** (step - last_step[rows])
        moment += (1 - decay) * squares
        state["moment"][rows], last_step[rows] = moment, step
        scale = -lr / ((moment / (1 - decay**step)).sqrt() + eps)
        table.index_add_(0, rows, gradient.mul_(scale[:, None]))


def get_sparse_gradient(table: Tensor) -> tuple[Tensor, Tensor]:
    """Return the row indices and a view of the values of a sparse gradient, without sorting it."""
    assert table.grad is not None
    return table.grad._indices()[0], table.grad._values()
