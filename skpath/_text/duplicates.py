"""Detect copies of a text, and group the patients that a split must not separate."""

import numpy as np
import pandas as pd

from skpath._text.tokenizer import Tokens, iter_text_chunks, tokenize
from skpath._utils import compile_kernel, compute_offsets
from skpath._validation import Reports

EMPTY_DIGEST = 0
"""The digest of a text without tokens."""

# A text is boilerplate if more patients hold it than both of these limits.
_MAX_HOLDER_COUNT, _MAX_HOLDER_FRACTION = 3, 0.1
# The distinct multi-text patients in one group: a fraction of the corpus, clipped to this range.
_GROUP_SIZE_RANGE, _MAX_GROUP_FRACTION = (3, 16), 0.2


def compute_text_digests(texts: pd.Series) -> np.ndarray:
    """Return a uint64 for each text, equal for copies and stable across processes.

    Copies may differ in case, spacing, markup, decimals and integers over 100.
    """
    digests = (compute_token_digests(tokenize(chunk)) for chunk in iter_text_chunks(texts))
    return np.concatenate([np.zeros(0, np.uint64), *digests])


def compute_token_digests(tokens: Tokens, word_mask: np.ndarray | None = None) -> np.ndarray:
    """Return the digests of tokenized texts, over those `tokens.words` that `word_mask` selects."""
    words = [word.strip().encode() for word in tokens.words]
    if word_mask is not None:
        words = [word if selected else b"" for word, selected in zip(words, word_mask, strict=True)]
    word_offsets = compute_offsets(np.fromiter(map(len, words), np.int64, len(words)))
    characters = np.frombuffer(b"".join(words), np.uint8)
    return _hash_reports(tokens.ids, tokens.offsets, characters, word_offsets)


def compute_split_groups(reports: Reports, min_group_count: int = 2) -> np.ndarray:
    """Return each row's split group, numbered from 0: patients, joined by the texts they share.

    Patients with the same set of texts are always joined. Other shared texts join patients,
    longest text first, unless the group would exceed a size limit: without one, stock sentences
    would connect the whole corpus. Boilerplate, such as a cover page, joins none. With fewer than
    `min_group_count` groups, the result is `reports.patients`.
    """
    patient_count = reports.patients.max(initial=-1) + 1
    holdings = pd.DataFrame(
        {
            "patient": reports.patients,
            "digest": compute_text_digests(reports.texts),
            "length": reports.texts.str.len().to_numpy(dtype=np.int64),
        }
    ).drop_duplicates(["patient", "digest"])
    holder_counts = holdings.groupby("digest")["patient"].transform("size")
    max_holder_count = max(_MAX_HOLDER_COUNT, _MAX_HOLDER_FRACTION * patient_count)
    holdings = holdings[(holder_counts <= max_holder_count) & (holdings["digest"] != EMPTY_DIGEST)]
    if not holdings["digest"].duplicated().any():
        return reports.patients
    representatives = _merge_identical_patients(holdings, patient_count)
    holdings = holdings[representatives[holdings["patient"]] == holdings["patient"]]
    roots = _merge_overlapping_patients(holdings, patient_count)
    groups, distinct = pd.factorize(roots[representatives][reports.patients])
    return groups if len(distinct) >= min_group_count else reports.patients


def _merge_identical_patients(holdings: pd.DataFrame, patient_count: int) -> np.ndarray:
    """Map each patient to the first patient with the same set of digests."""
    hashes = pd.Series(pd.util.hash_array(holdings["digest"].to_numpy()))
    set_hashes = hashes.groupby(holdings["patient"].to_numpy()).sum()
    representatives = np.arange(patient_count)
    patients = set_hashes.index.to_series()
    representatives[patients] = patients.groupby(set_hashes).transform("first")
    return representatives


def _merge_overlapping_patients(holdings: pd.DataFrame, patient_count: int) -> np.ndarray:
    """Map each patient to the root of its group, by a union-find with a size limit."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and only splits need it

    # A patient with one text cannot connect two groups, and so does not count toward the limit.
    sizes = (np.bincount(holdings["patient"], minlength=patient_count) > 1).astype(int).tolist()
    max_size = np.clip(_MAX_GROUP_FRACTION * holdings["patient"].nunique(), *_GROUP_SIZE_RANGE)
    shared = holdings[holdings["digest"].duplicated(keep=False)]
    shared = shared.sort_values(["length", "digest"], ascending=False)
    groups = DisjointSet(shared["patient"].tolist())
    for holders in shared.groupby("digest", sort=False)["patient"].agg(list):
        holder_roots = {groups[patient] for patient in holders}
        if (size := sum(sizes[root] for root in holder_roots)) <= max_size:
            for root in holder_roots:
                groups.merge(holders[0], root)
            sizes[groups[holders[0]]] = size
    roots = np.arange(patient_count)
    roots[list(groups)] = [groups[patient] for patient in groups]
    return roots


@compile_kernel
def _hash_reports(
    ids: np.ndarray, offsets: np.ndarray, characters: np.ndarray, word_offsets: np.ndarray
) -> np.ndarray:
    """Hash the concatenated characters of each report's tokens, by FNV-1a with a basis of 0."""
    digests = np.zeros(len(offsets) - 1, np.uint64)
    for report in range(len(digests)):
        digest = np.uint64(EMPTY_DIGEST)
        for word in ids[offsets[report] : offsets[report + 1]]:
            for index in range(word_offsets[word], word_offsets[word + 1]):
                digest = (digest ^ np.uint64(characters[index])) * np.uint64(1099511628211)
        digests[report] = digest
    return digests
