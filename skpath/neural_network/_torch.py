"""`TorchClassifier`."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from torch import nn

from skpath.exceptions import InputError
from skpath.neural_network._docstrings import add_shared_docstring
from skpath.neural_network._word_classifier import WordClassifier


@add_shared_docstring
@dataclass(repr=False, eq=False)
class TorchClassifier(WordClassifier):
    """A multi-task network around your own torch encoder.

    skpath provides the word vectors, the output layer of each task and the loss.

    Parameters
    ----------
    module : torch.nn.Module subclass or instance
        The encoder. ``forward(vectors, mask)`` receives zero-padded word vectors of shape
        (reports, length, embedding_dim), and a boolean mask that is True at tokens. The second
        argument is optional; if it is named ``lengths`` it receives those. It returns an embedding
        for each report, or one for each token, which is then max-pooled. An instance is copied.
        Only a class can be saved, and `skpath.load` needs it in `allowed_classes`.
    module_params : dict, optional
        The arguments of the module's constructor. A required one that is missing and named
        ``embedding_dim``, ``input_dim``, ``input_size`` or ``dim`` receives the word vectors' size.

    Examples
    --------
    >>> from torch import nn
    >>> from skpath import TorchClassifier
    >>> class MeanEncoder(nn.Module):
    ...     def __init__(self, embedding_dim, hidden_size):
    ...         super().__init__()
    ...         self.linear = nn.Linear(embedding_dim, hidden_size)
    ...
    ...     def forward(self, vectors, mask):
    ...         return self.linear(vectors.sum(dim=1) / mask.sum(dim=1, keepdim=True)).relu()
    >>> X, y = ["breast, ductal carcinoma", "lung, adenocarcinoma"] * 4, ["C50.9", "C34.9"] * 4
    >>> model = TorchClassifier(MeanEncoder, {"hidden_size": 32}, min_tumors=1, random_state=0)
    >>> model.fit(X, y).predict(["lung, adenocarcinoma"]).tolist()
    ['C34.9']
    """

    module: Any
    module_params: dict[str, Any] | None = None
    _: KW_ONLY
    dropout: float = 0.2

    _encoder_name = "custom"
    _max_batch_tokens = 100_000

    def set_params(self, **params: Any) -> Self:
        """Set parameters. As in skorch, ``module__name`` sets one entry of `module_params`.

        Parameters
        ----------
        **params : dict
            The new values.

        Returns
        -------
        self : object
        """
        names = [name for name in params if name.startswith("module__")]
        entries = {name.removeprefix("module__"): params.pop(name) for name in names}
        super().set_params(**params)
        if entries:
            self.module_params = {**(self.module_params or {}), **entries}
        return self

    def _get_encoder_params(self) -> dict[str, Any]:
        module, params = self.module, {} if self.module_params is None else self.module_params
        if not isinstance(params, Mapping):
            message = "{parameter} must be a dict of the module's constructor arguments, or None."
            raise InputError(message, parameter="module_params")
        if isinstance(module, nn.Module):
            module = type(module) if params else deepcopy(module).cpu()
        elif not (isinstance(module, type) and issubclass(module, nn.Module)):
            raise InputError(
                "{parameter} must be a subclass or an instance of torch.nn.Module; got a "
                f"{type(module).__name__}.",
                parameter="module",
            )
        return {"module": module, "module_params": deepcopy(dict(params))}
