"""A fixed-size record of a fit's texts and labels, to detect training reports in held-out data."""

import hashlib
import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from skpath._text.cache import map_cached
from skpath._validation import Tasks

_MAX_DIGEST_COUNT = 2_048
_MIN_LONG_TEXT_BYTES = 100
_MAX_LONG_OVERLAP = 0.05
_MAX_SHORT_OVERLAP = 0.5
_LOWERCASE_TABLE = bytes(range(256)).lower()
_IGNORED_BYTES = (string.whitespace + string.punctuation).encode()


@dataclass(frozen=True, repr=False)
class TrainingRecord:
    """Bottom-k sketches of the salted digests of the training texts, and the labels that `y` had.

    Attributes
    ----------
    salt : str
        A digest of the whole corpus, so the record is reproducible without a seed.
    long_digests : ndarray of uint64
        The smallest digests of the distinct texts with at least 100 letters and digits.
    short_digests : ndarray of uint64
        The same for the shorter texts that occur once. The repeated ones are stock phrases, which
        new patients have too.
    tasks : Tasks
        The classes with a training label, without those that only a code book adds.
    """

    salt: str
    long_digests: np.ndarray
    short_digests: np.ndarray
    tasks: Tasks

    @classmethod
    def from_reports(cls, texts: Iterable[str], tasks: Tasks) -> Self:
        """Build the record of a fit on `texts`. It does not depend on their order."""
        groups = _compute_distinct_digests(texts)
        salt = hashlib.sha256(b"".join(digests.tobytes() for digests in groups)).hexdigest()[:32]
        long, short = (_apply_salt(digests, salt)[:_MAX_DIGEST_COUNT].copy() for digests in groups)
        return cls(salt, long, short, tasks)

    def extend(self, texts: Iterable[str], tasks: Tasks) -> Self:
        """Return the record of a fit that continues this one on `texts`. `tasks` covers both."""
        sketches = (self.long_digests, self.short_digests)
        long, short = (
            np.union1d(old, _apply_salt(new, self.salt))[:_MAX_DIGEST_COUNT].copy()
            for old, new in zip(sketches, _compute_distinct_digests(texts), strict=True)
        )
        return type(self)(self.salt, long, short, tasks)

    def overlaps(self, texts: Iterable[str]) -> bool:
        """Return whether more of `texts` are training texts than chance repetition explains."""
        for sketch, digests, max_overlap in zip(
            (self.long_digests, self.short_digests),
            _compute_distinct_digests(texts),
            (_MAX_LONG_OVERLAP, _MAX_SHORT_OVERLAP),
            strict=True,
        ):
            sample = _apply_salt(digests, self.salt)
            if len(sketch) == _MAX_DIGEST_COUNT:  # larger digests were not stored
                sample = sample[sample <= sketch[-1]]
            if np.isin(sample, sketch).sum() > max(1, max_overlap * len(sample)):
                return True
        return False


def _compute_distinct_digests(texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted digests of the long texts, and of the short texts that occur once.

    Model files store these, so unlike `compute_text_digests` they must not follow the tokenizer.
    """
    long, short = bytearray(), bytearray()
    for digest, is_long in map_cached(_compute_digest, texts):
        (long if is_long else short).extend(digest)
    short_digests, counts = np.unique(np.frombuffer(short, "<u8"), return_counts=True)
    return np.unique(np.frombuffer(long, "<u8")), short_digests[counts == 1]


def _compute_digest(text: str) -> tuple[bytes, bool]:
    """Return 8 bytes, and whether the text is long."""
    content = text.encode(errors="surrogatepass").translate(_LOWERCASE_TABLE, _IGNORED_BYTES)
    return hashlib.sha256(content).digest()[:8], len(content) >= _MIN_LONG_TEXT_BYTES


def _apply_salt(digests: np.ndarray, salt: str) -> np.ndarray:
    """Return the sorted keyed hashes of `digests`."""
    key, content = salt.encode(), digests.tobytes()
    salted = b"".join(
        hashlib.blake2b(content[start : start + 8], digest_size=8, key=key).digest()
        for start in range(0, len(content), 8)
    )
    return np.sort(np.frombuffer(salted, "<u8"))
