"""How much of each report a model can read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skpath._text import compute_token_digests, is_word, iter_text_chunks, tokenize
from skpath._validation import Reports
from skpath.base import ReportClassifier


@dataclass(frozen=True, repr=False)
class VocabularyCoverage:
    """Each report's words against a model's vocabulary. Numbers and punctuation are not words.

    Attributes
    ----------
    is_empty, is_mostly_unknown : ndarray of bool
    is_informative : ndarray of bool
        Whether the report is neither, and the model does not ignore it as it does a cover page.
    digests : ndarray of uint64
        Equal for reports with the same known words, such as a report that was sent twice.
    """

    is_empty: np.ndarray
    is_mostly_unknown: np.ndarray
    is_informative: np.ndarray
    digests: np.ndarray

    @classmethod
    def from_reports(cls, classifier: ReportClassifier, reports: Reports) -> Self:
        """Count the words of `reports`."""
        vocabulary = classifier.get_vocabulary()
        counts, digests = [np.zeros((2, 0), np.intp)], [np.zeros(0, np.uint64)]
        for tokens in map(tokenize, iter_text_chunks(reports.texts)):
            word_mask = np.array(list(map(is_word, tokens.words)), dtype=bool)
            known_mask = word_mask & [vocabulary is None or w in vocabulary for w in tokens.words]
            totals = [np.append(0, mask[tokens.ids].cumsum()) for mask in (word_mask, known_mask)]
            counts.append(np.array([np.diff(total[tokens.offsets]) for total in totals]))
            digests.append(compute_token_digests(tokens, known_mask))
        word_counts, known_counts = np.hstack(counts)
        is_empty, is_mostly_unknown = word_counts == 0, 2 * known_counts < word_counts
        is_informative = ~(is_empty | is_mostly_unknown)
        if len(reports):
            is_informative &= ~classifier.find_ignored_rows(reports)
        return cls(is_empty, is_mostly_unknown, is_informative, np.concatenate(digests))
