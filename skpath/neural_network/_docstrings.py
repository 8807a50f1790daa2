"""The docstring sections that the neural classifiers share."""

from dataclasses import fields
from inspect import cleandoc

_WORD_PARAMS = """\
embedding_dim : int, default=128
    The size of a word vector, unless `embeddings` has its own.
embeddings : str, path or KeyedVectors, optional
    The initial word vectors: a GloVe or word2vec file (text or binary), a static embedding model
    by its Hugging Face name or directory, gensim's `KeyedVectors`, or "word2vec" to train them on
    the reports. Random by default.
vocabulary : list of str, optional
    The words to use, instead of those that `min_tumors` selects.
min_tumors : int, default=3
    Keep a word only if it occurs in this many tumors (patients, when known).
"""
_TRAINING_PARAMS = """\
hierarchy : {{"auto", "base", "seer", None}}, default="auto"
    The hierarchy of the loss of Rios et al. (2021). "auto" is "base" for tasks of ICD-O-3 codes,
    and None for others. "seer" needs a `code_book`.
hierarchy_weight : float, optional
    λ, the weight of the distance between a code's output row and its neighbors' descriptions.
    None is 1e-4.
matching_weight : float, default={matching_weight}
    The weight of CE2, the loss that matches a report to the descriptions of its hierarchy nodes.
code_book : icdo.CodeBook, optional
    Provides the codes' names, for the hierarchy's descriptions and for `code_names`.
code_names : int, default=6
    Train on up to this many of the code book's names for each code, as if they were reports.
class_weight : {{"balanced", "sqrt"}} or dict, optional
    Weight a class by the inverse of its frequency, by the square root of that, or as given:
    ``{{label: weight}}``, or ``{{task: {{label: weight}}}}``.
dropout : float, default={dropout}
    The dropout rate on the report embedding.
word_dropout : float, default={word_dropout}
    The fraction of tokens that training replaces by the unknown word.
label_smoothing : float, default=0.1
    The fraction of each label that training spreads over all classes. Registry labels are noisy.
learning_rate : float, default={learning_rate}
    Adam's peak learning rate. It rises over the first 5% of `max_epochs`, then decays to zero,
    unless `callbacks` has an ``LRScheduler``.
max_epochs : int, default={max_epochs}
    The number of passes over the reports.
batch_size : int, default={batch_size}
    The maximum number of reports in a step. An epoch has at least 16 steps.
validation_fraction : float, "auto" or None, default="auto"
    The fraction of patients held out to stop early and restore the best epoch. "auto" is 0.1 if
    `patience` is set, else 0.05 on over 20,000 patients. Otherwise it is 0.1, without early
    stopping, if one of `callbacks` needs validation data, and 0 if none does.
patience : int, optional
    Stop after this many epochs without an improvement in `monitor`. None is 3.
monitor : {{"accuracy", "macro_f1", "loss"}}, default="accuracy"
    The validation score that selects the best epoch, averaged over the tasks.
callbacks : list of skorch callbacks, optional
    For example ``Checkpoint``, ``LoadInitState`` or ``LRScheduler``. `skpath.save` omits them.
warm_start : bool, default=False
    Continue from the previous fit's weights, and add the new words and codes.
device : str, default="auto"
    "cpu", "cuda", "cuda:N", or "auto" for a GPU if torch can use one.
random_state : int or RandomState, optional
    The same seed gives the same model on the same machine.
verbose : bool or "auto", default="auto"
    Show a progress bar on standard error; "auto" does so on a terminal.

Attributes
----------
classes_ : ndarray or list of ndarray
    The labels of each task.
history_ : list of dict
    For each epoch: ``epoch``, ``train_loss``, the values that `callbacks` record and, with a
    validation split, ``valid_loss``, ``valid_accuracy`` and ``valid_macro_f1``.
"""
_WORD_ATTRIBUTES = """\
vocabulary_ : dict of str to int
    The index of each word that the network knows.
"""


def add_shared_docstring[Class: type](cls: Class) -> Class:
    """Insert the shared parameters and attributes before a dataclass's Examples section."""
    defaults = {field.name: field.default for field in fields(cls)}
    shared = _TRAINING_PARAMS.format(**defaults)
    if "embeddings" in defaults:
        shared = f"{_WORD_PARAMS}{shared}{_WORD_ATTRIBUTES}"
    cls.__doc__ = cleandoc(cls.__doc__ or "").replace("\nExamples\n", f"{shared}\nExamples\n")
    return cls
