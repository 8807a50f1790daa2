"""A trained torch module as plain data, so that a fitted estimator is device-independent."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from skpath._backend.runtime import CPU, seed_torch
from skpath.exceptions import InputError
from skpath.nn import EmbeddingContext, EvidenceContext, MaximumContext, ReportNetwork

MODULES: dict[str, type[nn.Module]] = {
    "report_network": ReportNetwork,
    "embedding_context": EmbeddingContext,
    "evidence_context": EvidenceContext,
    "maximum_context": MaximumContext,
}


@dataclass(repr=False, eq=False)
class StoredModule:
    """A module's key in `MODULES`, its constructor's arguments, and its weights."""

    kind: str
    params: dict[str, Any]
    weights: dict[str, np.ndarray]

    @classmethod
    def from_module(cls, kind: str, params: dict[str, Any], module: nn.Module) -> Self:
        """Store the weights of a trained module."""
        if not all(parameter.isfinite().all() for parameter in module.parameters()):
            message = "Training produced weights that are not finite. Lower {parameter}."
            raise InputError(message, parameter="learning_rate")
        weights = {name: value.cpu().numpy() for name, value in module.state_dict().items()}
        return cls(kind, params, weights)

    def build(self, device: torch.device) -> Any:
        """Return a new copy of the module, in eval mode."""
        with seed_torch(0, CPU):  # the constructor must not advance the caller's generator
            module = MODULES[self.kind](**self.params)
            module.load_state_dict(
                {key: torch.tensor(value) for key, value in self.weights.items()}
            )
            return module.to(device).eval()

    def get_module(self, device: torch.device) -> Any:
        """Return the module on `device`. It is cached, and must not be modified."""
        modules = vars(self).setdefault("_built", {})
        if device not in modules:
            modules[device] = self.build(device)
        return modules[device]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
