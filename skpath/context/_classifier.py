"""`CaseContextClassifier`."""

from functools import partial
from typing import Any

import numpy as np

from skpath._backend import StoredModule, TrainingConfig, resolve_device
from skpath._meta import (
    MetaClassifier,
    add_frozen_classes,
    apply_transformers,
    compute_subestimator_attributions,
    extend_tasks,
    fit_subestimator,
    is_frozen,
    predict_out_of_fold,
    predict_subestimator_log_proba,
    unwrap_classifier,
)
from skpath._text import cache_texts
from skpath._validation import Reports, count_classes
from skpath.base import ContextScope, EmbeddingMixin, TokenAttributions, create_generator
from skpath.context._checks import (
    TRAINED_CONTEXTS,
    check_cases,
    check_encoder_scope,
    check_params,
    require_ids,
    warn_of_placeholders,
)
from skpath.context._evidence import EvidenceFilter, Selection
from skpath.context._inference import CaseReader, Outputs
from skpath.context._pooling import compute_tumor_labels, get_min_tumors, join_training_cases
from skpath.context._training import EMBEDDING, EVIDENCE, MAXIMUM, Cases, ContextTrainer

_MAX_MIXED_FRACTION = 0.05  # of the tumors with several reports; a few differ by mistake


class CaseContextClassifier(EmbeddingMixin, MetaClassifier):
    """Code each report with the other reports of its tumor (Gao et al. 2020).

    It needs tumor IDs, in ``X["tumor_id"]`` or as `groups`. A tumor's reports are ordered by
    ``X["date"]``, else by row. `transform` returns the embeddings after context.

    Parameters
    ----------
    encoder : classifier
        The skpath classifier, or scikit-learn text classifier, that reads single reports. One in
        `FrozenEstimator` is not refitted.
    context : {"attention", "gru", "concat", "mean"}, default="attention"
        A trained self-attention or GRU layer; the encoder on the case's joined text; or the mean
        of the encoder's log-probabilities. Online, "concat" reads the case anew for each report, so
        its time grows with the square of the case's length.
    crf : bool, default=False
        End an "attention" or "gru" layer with a conditional random field.
    online : bool, default=False
        Read no report that is later than the one being coded.
    end_to_end : bool, default=False
        After the modular fit, tune a neural encoder and the layer together.
    random_state : int or RandomState, optional
        Seeds the layers, the folds, and an encoder that has no seed.
    reads : {"auto", "embeddings", "probabilities"}, default="auto"
        What the trained layers read of the encoder. "embeddings" is the paper's model.
        "probabilities" attends or recurs over out-of-fold probabilities. "auto" adds to that a
        layer over embeddings where it helps.
    cv : int, default=3
        The folds for out-of-fold probabilities. Each costs a fit of the encoder, and they stop
        once 1,500 patients are predicted.
    learning_rate : float, default=1e-3
        The layer's peak learning rate.
    max_epochs : int, default=10
        The layer's passes over the tumors.
    device : str, default="auto"
        Where the layer runs: "cpu", "cuda", or "auto" for a GPU if there is one.
    verbose : bool or "auto", default="auto"
        Draw a progress bar; "auto" does on a terminal.

    Attributes
    ----------
    classes_ : ndarray or list of ndarray
        The labels of each task.
    encoder_ : classifier
        The fitted encoder. It codes a report that has no other to be read with.
    case_encoder_ : classifier or None
        A clone fitted on each tumor's joined reports, which the trained layers then read in place
        of `encoder_`. None if the encoder is frozen, if labels differ within tumors, or with
        ``reads="embeddings"``.
    history_ : list of dict
        The training loss of each epoch, of the last layer trained.

    Examples
    --------
    >>> from skpath import CaseContextClassifier, SVMClassifier
    >>> model = CaseContextClassifier(SVMClassifier(min_tumors=1), "mean")
    >>> model = model.fit(["Breast", "Lung"], ["C50.9", "C34.9"], groups=["T1", "T2"])
    >>> model.predict(["Lung", "Addendum"], groups=["T3", "T3"]).tolist()
    ['C34.9', 'C34.9']
    """

    def __init__(
        self,
        encoder: Any,
        context: str = "attention",
        crf: bool = False,
        online: bool = False,
        end_to_end: bool = False,
        random_state: Any = None,
        *,
        reads: str = "auto",
        cv: int = 3,
        learning_rate: float = 1e-3,
        max_epochs: int = 10,
        device: str = "auto",
        verbose: bool | str = "auto",
    ) -> None:
        self.encoder = encoder
        self.context = context
        self.crf = crf
        self.online = online
        self.end_to_end = end_to_end
        self.random_state = random_state
        self.reads = reads
        self.cv = cv
        self.learning_rate = learning_rate
        self.max_epochs = max_epochs
        self.device = device
        self.verbose = verbose

    def _fit(self, reports: Reports, labels: np.ndarray) -> None:
        check_params(self.get_params(deep=False))
        resolve_device(self.device, fitting=True)
        require_ids(reports)
        self.tasks_, labels = add_frozen_classes(self.tasks_, labels, self.encoder)
        rows, offsets = reports.group_by_tumor()
        sizes, (_, is_mixed) = np.diff(offsets), compute_tumor_labels(labels[rows], offsets)
        check_cases(reports, is_mixed, self.context, self.online)
        # Copies, which a later set_params must not change.
        self.context_, self.online_ = self.context, bool(self.online)
        self.max_case_size_ = int(sizes.max())
        self.has_consistent_labels_ = bool(
            is_mixed.sum() <= _MAX_MIXED_FRACTION * (sizes > 1).sum()
        )
        self.case_encoder_: Any = None
        self.evidence_filter_: EvidenceFilter | None = None
        self.layers_: list[StoredModule] = []
        self.history_: list[dict[str, float]] = []

        rng = create_generator(self.random_state)
        fit = partial(self._fit_encoder, seed=int(rng.integers(2**30)))
        self.encoder_ = fit(reports, labels, join=self.context == "concat")
        encoder_tasks = unwrap_classifier(self.encoder_)[1].tasks_  # a code book may add classes
        self.tasks_, labels = extend_tasks(self.tasks_, labels, encoder_tasks)
        if self.has_consistent_labels_:
            self.evidence_filter_ = EvidenceFilter.learn(reports, labels, self.encoder_)
        if self.context in TRAINED_CONTEXTS and self.max_case_size_ > 1:
            selection = self._select_reports(reports)
            reports, labels = selection.reports, selection.select_labels(labels)
            is_refitted = self.reads != "embeddings" and not is_frozen(self.encoder)
            if self.has_consistent_labels_ and is_refitted:
                self.case_encoder_ = fit(reports, labels, join=True)
            fit_fold = partial(fit, join=self.case_encoder_ is not None)
            self._fit_layers(reports, labels, fit_fold, rng)

    def _fit_encoder(self, reports: Reports, labels: np.ndarray, seed: int, join: bool) -> Any:
        """Fit a clone of the encoder on single reports, or on each tumor's joined reports."""
        frame, weights = reports.frame, reports.weights
        if join and not is_frozen(self.encoder):
            prefixes = self.context == "concat" and self.online
            frame, labels, weights = join_training_cases(
                reports, labels, prefixes, get_min_tumors(self.encoder)
            )
        encoder = fit_subestimator(
            self.encoder, frame, self.tasks_, labels, seed, weights, self._create_subtask("encoder")
        )
        check_encoder_scope(encoder)  # a search may have selected a context model
        return encoder

    def _select_reports(self, reports: Reports) -> Selection:
        if self.evidence_filter_ is None:
            return Selection.from_all(reports)
        return self.evidence_filter_.select_reports(reports, self.online_)

    def _create_reader(self) -> CaseReader:
        encoder = self.get_subestimators()[0]
        joins, device = self.context_ == "concat", resolve_device(self.device, fitting=False)
        return CaseReader(encoder, self.tasks_, joins, self.layers_, self.online_, device)

    def _fit_layers(
        self, reports: Reports, labels: np.ndarray, fit_fold: Any, rng: np.random.Generator
    ) -> None:
        cases, reader = (
            Cases(*reports.group_by_tumor(), labels, reports.weights),
            self._create_reader(),
        )
        params = {"mixer": self.context, "crf": bool(self.crf), "online": self.online_}
        trainer = ContextTrainer(
            params,
            count_classes(self.tasks_, labels, reports.weights),
            TrainingConfig(
                self.learning_rate, self.max_epochs, 32, verbose=self.verbose, label="context"
            ),
            resolve_device(self.device, fitting=True),
            rng,
        )
        if self.reads != "embeddings":
            # In-sample predictions are nearly always right, so they would not teach the layer.
            rows, log_proba = np.zeros(0, np.int64), np.zeros(0)
            if not is_frozen(self.encoder):
                rows, log_proba = predict_out_of_fold(
                    fit_fold, reports, self.tasks_, labels, self.cv, rng
                )
            if len(rows):
                subset = reports.take(rows)
                examples = log_proba, Cases(*subset.group_by_tumor(), labels[rows], subset.weights)
            else:
                examples = reader.compute_features(reports, embed=False), cases
            layer, self.history_ = trainer.fit(EVIDENCE, *examples)
            self.layers_.append(layer)
        transformers, classifier = unwrap_classifier(reader.encoder)
        if classifier.has_embeddings() and (kind := self._select_embedding_layer()):
            if kind == MAXIMUM and not self.online_:  # it reads one row for each tumor
                features, sources = reader.compute_case_maxima(reports), reports.tumors
            else:
                features, sources = reader.compute_features(reports, embed=True), None
            layer, self.history_ = trainer.fit(kind, features, cases, sources)
            if self.end_to_end:
                texts = apply_transformers(transformers, reports).texts
                layer = trainer.fit_end_to_end(classifier, texts, layer, cases)
            self.layers_.append(layer)

    def _select_embedding_layer(self) -> str | None:
        """Return the kind of layer over embeddings, or None if the evidence layer suffices."""
        if self.reads != "auto":
            return EMBEDDING if self.reads == "embeddings" else None
        if self.has_consistent_labels_:
            return MAXIMUM
        return EMBEDDING if self.end_to_end or is_frozen(self.encoder) else None

    def compute_log_proba(self, reports: Reports) -> list[np.ndarray]:
        return self._predict(reports, embed=False)[0]

    def predict_with_embeddings(self, reports: Reports) -> Outputs:
        return self._predict(reports, embed=True)

    @cache_texts()
    def _predict(self, reports: Reports, embed: bool) -> Outputs:
        require_ids(reports)
        warn_of_placeholders(reports, self.max_case_size_)
        reports, _, sources = self._select_reports(reports)
        is_alone, reader = self._find_single_reports(reports), self._create_reader()
        log_proba = [np.empty((len(reports), size), np.float32) for size in self.tasks_.sizes]
        states = np.zeros((len(reports), 0), np.float32)
        if embed:
            log_proba, states = reader.read_reports(reports)
        elif (in_case := np.isin(reports.tumors, reports.tumors[~is_alone])).any():
            parts, _ = reader.read_reports(reports.take(np.flatnonzero(in_case)))
            for output, part in zip(log_proba, parts, strict=True):
                output[in_case] = part
        if is_alone.any():
            parts = predict_subestimator_log_proba(self.encoder_, reports, self.tasks_, is_alone)
            for output, part in zip(log_proba, parts, strict=True):
                output[is_alone] = part
        return [task[sources] for task in log_proba], states[sources]

    def _find_single_reports(self, reports: Reports) -> np.ndarray:
        """Return a mask of the reports that `encoder_` predicts in place of the layers.

        Online these are the first reports, unless labels differ within cases: then the position is
        itself evidence.
        """
        rows, offsets = reports.group_by_tumor()
        mask = np.zeros(len(reports), dtype=bool)
        if self.layers_:
            is_single = np.diff(offsets) == 1
            mask[rows[offsets[:-1]]] = self.has_consistent_labels_ if self.online_ else is_single
        return mask

    def find_rows_without_context(self, reports: Reports) -> np.ndarray:
        selected, _, sources = self._select_reports(reports)
        return self._find_single_reports(selected)[sources]

    def find_ignored_rows(self, reports: Reports) -> np.ndarray:
        return ~np.isin(np.arange(len(reports)), self._select_reports(reports).rows)

    def get_subestimator_templates(self) -> list[Any]:
        return [self.encoder]

    def get_subestimators(self) -> list[Any]:
        return [model for model in (self.case_encoder_, self.encoder_) if model is not None]

    def get_context_scope(self) -> ContextScope:
        return ContextScope.EARLIER if getattr(self, "online_", self.online) else ContextScope.CASE

    def compute_token_attributions(
        self, texts: list[str], class_indices: np.ndarray, alone: bool = False
    ) -> TokenAttributions:
        encoder = self.get_subestimators()[-1 if alone else 0]
        return compute_subestimator_attributions(encoder, texts, self.tasks_, class_indices, alone)
