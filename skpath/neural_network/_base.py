"""Fitting and prediction of every neural classifier."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from skpath._backend import (
    Examples,
    FineTuningSession,
    StoredModule,
    apply_word_dropout,
    build_word_batch,
    isolate_torch,
    normalize_weights,
    resolve_device,
    seed_torch,
    to_tensor,
    train_module,
)
from skpath._text import Tokens
from skpath._utils import select_segments, split_by_size
from skpath._validation import (
    Reports,
    check_reports,
    compute_class_weights,
    mark_derived_texts,
    take_texts,
)
from skpath.base import EmbeddingMixin, ReportClassifier, TokenAttributions, create_generator
from skpath.exceptions import warn
from skpath.neural_network._attribution import compute_network_attributions
from skpath.neural_network._label_descriptions import (
    CodeNames,
    build_hierarchy_loss,
    resolve_hierarchy,
)
from skpath.neural_network._loss import NetworkInputs, ReportCollator, ReportLoss
from skpath.neural_network._params import TrainingParams
from skpath.neural_network._warm_start import WarmStart
from skpath.nn import ReportNetwork, WordBatch

_DEFAULT_HIERARCHY_WEIGHT = 1e-4
_NETWORK_KIND = "report_network"


@dataclass(kw_only=True, repr=False, eq=False)
class NeuralClassifier(TrainingParams, EmbeddingMixin, ReportClassifier):
    """A multi-task network. Subclasses define the tokenization and the encoder."""

    _encoder_name: ClassVar[str]
    _max_batch_tokens: ClassVar[int] = 250_000

    def _prepare_inputs(
        self,
        reports: Reports,
        names: list[str],
        descriptions: list[str],
        previous: dict[str, Any],
        rng: np.random.Generator,
    ) -> NetworkInputs:
        """Fit the tokenization, and apply it. `previous` is the fitted state to continue from."""
        raise NotImplementedError

    def _encode_texts(self, texts: list[str]) -> Tokens:
        """Return the texts as row indices of the word embeddings."""
        raise NotImplementedError

    def _encode_corpus(self, texts: pd.Series) -> Tokens:
        """Apply `_encode_texts` to a corpus of any size, in bounded memory."""
        raise NotImplementedError

    def _prepare_network(
        self, network: ReportNetwork, inputs: NetworkInputs, is_warm: bool, device: torch.device
    ) -> np.ndarray | None:
        """Finish the initialization. If the encoder is frozen, embed the reports and names."""
        return None

    def _get_learning_rate_scales(self, network: ReportNetwork) -> dict[Tensor, float]:
        """Return the learning rate of some of the parameters, relative to `learning_rate`."""
        return {}

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        self._check_params()
        device = resolve_device(self.device, fitting=True)
        class_weights = compute_class_weights(
            self.class_weight, self.tasks_, labels, reports.weights
        )
        previous = self._previous_state if self.warm_start else {}
        warm_start = WarmStart.from_state(previous, self.tasks_) if previous else None
        if warm_start:
            self.tasks_ = warm_start.tasks
            record = previous.get("training_record_", self.training_record_)  # format 1 has none
            self.training_record_ = record.extend(reports.texts, self.tasks_)
            labels, class_weights = warm_start.align_labels(labels, class_weights)
        hierarchy = resolve_hierarchy(self.hierarchy, self.tasks_, self.code_book)
        if hierarchy is None and self.hierarchy_weight is not None:
            message = "{parameter} has no effect: hierarchy is None, or no task has ICD-O-3 codes."
            warn(message, parameter="hierarchy_weight")
        rng = create_generator(self.random_state)
        validation_mask, early_stopping = self._split_validation(reports, labels, rng)
        names = CodeNames.from_code_book(self.tasks_, self.code_book, self.code_names)
        descriptions = hierarchy.descriptions if hierarchy else []
        inputs = self._prepare_inputs(reports, names.texts, descriptions, previous, rng)
        params = {
            "vocabulary_size": len(inputs.vectors),
            "embedding_dim": inputs.vectors.shape[1],
            "encoder": self._encoder_name,
            "encoder_params": inputs.encoder_params,
            "class_counts": self.tasks_.sizes,
            "dropout": float(self.dropout),
        }
        with seed_torch(int(rng.integers(2**63)), device):
            network = ReportNetwork(**params)
            network.word_embeddings.weight.data = torch.from_numpy(inputs.vectors)
            if warm_start:
                warm_start.copy_weights(network)
            embeddings = self._prepare_network(network, inputs, bool(warm_start), device)
            loss = ReportLoss(
                network,
                [to_tensor(weights, device) for weights in class_weights],
                float(self.label_smoothing),
                build_hierarchy_loss(hierarchy, inputs.descriptions, network)
                if hierarchy
                else None,
                _DEFAULT_HIERARCHY_WEIGHT
                if self.hierarchy_weight is None
                else self.hierarchy_weight,
                self.matching_weight,
            )
            weights = normalize_weights(reports.weights)
            collator = ReportCollator(
                inputs, labels, weights, names, self.word_dropout, embeddings, device
            )
            costs = np.diff(inputs.reports.offsets) * (embeddings is None)
            digest = self._compute_fit_digest(inputs.reports, labels, weights, previous)
            config = replace(
                self._build_config(),
                early_stopping=early_stopping,
                wrap_epoch=self._report_epoch,
                learning_rate_scales=self._get_learning_rate_scales(network),
            )
            examples = Examples(costs, self._max_batch_tokens, collator, digest)
            history = train_module(loss, examples, validation_mask, config, device, rng)
            self.network_ = StoredModule.from_module(_NETWORK_KIND, params, network)
        self.history_ = warm_start.extend_history(history) if warm_start else history

    def _count_subtasks(self) -> int | None:
        return self.max_epochs if isinstance(self.max_epochs, int) and self.max_epochs > 0 else None

    def _report_epoch(self, run_epoch: Callable[[], object]) -> bool:
        """Run an epoch as a task of scikit-learn's callbacks. Return whether one asks to stop."""
        context = self._create_subtask("epoch")
        context.call_on_fit_task_begin(estimator=self)
        run_epoch()
        return context.call_on_fit_task_end(estimator=self)

    def _iter_batches(
        self, reports: Reports, device: torch.device
    ) -> Iterator[tuple[np.ndarray, WordBatch]]:
        """Yield row indices with their batch. Reports are grouped by length."""
        lengths = reports.texts.str.len().to_numpy(dtype=np.int64)
        order = np.argsort(lengths, kind="stable")
        for chunk in split_by_size(lengths[order] + 256, 5 * self._max_batch_tokens):
            tokens = self._encode_texts(take_texts(reports.texts, order[chunk]))
            yield order[chunk], build_word_batch(tokens.ids, tokens.offsets, device)

    @isolate_torch()
    @torch.no_grad()
    def _compute_outputs(self, reports: Reports, with_embeddings: bool) -> list[np.ndarray]:
        """Return each task's log-probabilities, followed by the embeddings if requested."""
        device = resolve_device(self.device, fitting=False)
        network = self.network_.get_module(device)
        widths = self.tasks_.sizes + [network.encoder.output_dim] * with_embeddings
        outputs = [np.empty((len(reports), width), np.float32) for width in widths]
        for rows, batch in self._iter_batches(reports, device) if len(reports) else ():
            embeddings = network(batch)
            log_proba = [logits.log_softmax(dim=1) for logits in network.compute_logits(embeddings)]
            for output, values in zip(outputs, [*log_proba, embeddings], strict=False):
                output[rows] = values.cpu().numpy()
        return outputs

    def predict_with_embeddings(self, reports: Reports) -> tuple[list[np.ndarray], np.ndarray]:
        *log_proba, embeddings = self._compute_outputs(reports, with_embeddings=True)
        return log_proba, embeddings

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        return self._compute_outputs(reports, with_embeddings=False)

    @isolate_torch()
    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        return compute_network_attributions(
            self.network_.get_module(resolve_device(self.device, fitting=False)),
            self._encode_texts(texts),
            class_indices,
            lambda: self.compute_log_proba(check_reports(mark_derived_texts(texts))),
        )

    def can_fine_tune(self) -> bool:
        return True

    def start_fine_tuning(self, texts: pd.Series, device: torch.device) -> FineTuningSession:
        """Return a trainable copy of the network, for a context layer to train end to end.

        Parameters
        ----------
        texts : Series of str
            The training reports.
        device : torch.device
            The device of the copy and of its inputs.

        Returns
        -------
        session : FineTuningSession
        """
        tokens, network = self._encode_corpus(texts), self.network_.build(device)

        def build_inputs(rows: np.ndarray, rng: np.random.Generator) -> WordBatch:
            positions, offsets = select_segments(tokens.offsets, rows)
            ids = apply_word_dropout(tokens.ids[positions], self.word_dropout, rng)
            return build_word_batch(ids, offsets, device)

        def commit() -> None:
            self.network_ = StoredModule.from_module(_NETWORK_KIND, self.network_.params, network)

        scales = self._get_learning_rate_scales(network)
        config = replace(self._build_config(), learning_rate_scales=scales)
        return FineTuningSession(
            network, config, np.diff(tokens.offsets), self._max_batch_tokens, build_inputs, commit
        )

    def set_params(self, **params: Any) -> Self:
        """Set parameters. As in skorch, ``callbacks__name__key`` sets one of a callback.

        Parameters
        ----------
        **params : dict
            The new values. A callback without a name has that of its class.

        Returns
        -------
        self : object
        """
        nested = {key: params.pop(key) for key in list(params) if key.startswith("callbacks__")}
        super().set_params(**params)
        for key, value in nested.items():
            self._set_callback_param(key, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """Share `callbacks` with the clone: a TensorBoard writer, for one, cannot be copied."""
        template = copy(self)
        template.callbacks = None
        cloned = super(NeuralClassifier, template).__sklearn_clone__()
        cloned.callbacks = self.callbacks
        return cloned
