"""Initial word vectors: from a file, a static embedding model, `KeyedVectors`, or the corpus.

Files are read here, not by gensim, whose reader fails on GloVe's keys with spaces, opens URLs, and
loads millions of vectors where a few thousand are needed.
"""

import gzip
import re
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skpath.exceptions import InputError
from skpath.neural_network._static_embeddings import is_static_model, load_static_vectors

_MAX_SENTENCE_WORDS = 10_000  # gensim ignores the rest of a longer sentence
_MAX_LINE_BYTES = 1_000_000  # longer than any valid row
_HEADER = re.compile(rb"(\d+) +([1-9]\d{0,4})\s*")
_NUMBERS = re.compile(rb"(?: [-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?)+")

# Pairs of a key and its unparsed vector.
_Entries = Iterable[tuple[str, Any]]


def load_word_vectors(
    source: Any, words: list[str], sentences: Iterable[list[str]], dim: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Find a vector for each word that `source` has.

    Parameters
    ----------
    source : str, path or KeyedVectors
        A local GloVe or word2vec file, text or binary, and gzipped if its name ends in ".gz";
        the Hugging Face name or the directory of a static embedding model; gensim's
        `KeyedVectors`; or "word2vec", to train on `sentences`.
    words : list of str
        Distinct lower-case words. One without an entry takes the first that differs only in case.
    sentences : iterable of list of str
        The corpus, which is read several times. Only for "word2vec".
    dim : int
        Size of the vectors. Only for "word2vec"; other sources have their own.
    seed : int
        Seeds "word2vec".

    Returns
    -------
    vectors : float32 array of shape (words, size)
        Zeros for a word that was not found.
    found : bool array of shape (words,)
        Whether each word has a vector.
    """
    if isinstance(source, str) and source == "word2vec":
        source = _train_word2vec(sentences, dim, seed)
    if isinstance(source, str | PathLike) and is_static_model(source):
        matches = load_static_vectors(source, words)
    elif isinstance(source, str | PathLike):
        matches = _read_file(Path(source).expanduser(), words)
    elif hasattr(source, "index_to_key") and hasattr(source, "get_vector"):
        entries = ((key, key) for key in source.index_to_key if isinstance(key, str))
        matches = _match_words(entries, source.get_vector, words)
    else:
        raise _create_error(
            'must be "word2vec", the path of a GloVe or word2vec file, the name of a static '
            "embedding model, or gensim KeyedVectors (a model's .wv); got a "
            f"{type(source).__name__}."
        )
    if not matches:
        raise _create_error(
            f"has a vector for none of the vocabulary's {len(words)} words. "
            "Use vectors whose keys are plain words in the reports' language."
        )
    found = np.array([word in matches for word in words])
    rows = np.stack([matches[word] for word in words if word in matches])
    if not np.isfinite(rows).all():
        raise _create_error("contains NaN or infinite values. Use an intact copy.")
    vectors = np.zeros((len(words), rows.shape[1]), dtype=np.float32)
    vectors[found] = rows
    return vectors, found


def _create_error(cause: str) -> InputError:
    return InputError(f"{{parameter}} {cause}", parameter="embeddings")


def _match_words(
    entries: _Entries, parse: Callable[[Any], ArrayLike], words: list[str]
) -> dict[str, np.ndarray]:
    """Map each word to the first entry that equals it, else to the first that differs in case."""
    unmatched = set(words)
    matches: dict[str, np.ndarray] = {}
    for key, raw in entries:
        word = key.lower()
        if word in unmatched and (key == word or word not in matches):
            matches[word] = np.asarray(parse(raw), dtype=np.float32)
            unmatched.discard(key)
    return matches


def _read_file(path: Path, words: list[str]) -> dict[str, np.ndarray]:
    if not path.exists() or path.is_dir():
        raise _create_error(
            f'must be "word2vec", a local file, or a static embedding model such as '
            f'"minishlab/potion-base-8M"; {path} is none of these.'
        )
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return _match_words(*_open_entries(file), words)
    except ValueError, EOFError, zlib.error, gzip.BadGzipFile:
        pass  # raised below, so that no content of the file is chained to the error
    raise _create_error(
        f"is {path}, which is not a complete GloVe or word2vec file. Unpack a zip archive first, "
        "and download a corrupt file again. A model saved by gensim is a pickle, which is never "
        "opened: export it with save_word2vec_format."
    )


def _open_entries(file: BufferedIOBase) -> tuple[_Entries, Callable[[Any], ArrayLike]]:
    """Detect the format: GloVe has no header, and binary word2vec no row of numerals."""
    first = file.readline(_MAX_LINE_BYTES).removeprefix(BOM_UTF8)
    body_offset = file.tell()
    header = _HEADER.fullmatch(first)
    if header is None:
        size = _count_numbers(first)
        if not size:
            raise ValueError("no vector")
        return _iter_text_entries(chain([first], file), size, None), bytes.split
    count, size = int(header[1]), int(header[2])
    if _count_numbers(second := file.readline(_MAX_LINE_BYTES)) == size:
        return _iter_text_entries(chain([second], file), size, count), bytes.split
    file.seek(body_offset)
    return _iter_binary_entries(file, size, count), lambda raw: np.frombuffer(raw, dtype="<f4")


def _count_numbers(line: bytes) -> int:
    """Count the numerals after a line's key; 0 if anything else is there."""
    rest = b" " + line.rstrip().partition(b" ")[2]
    return rest.count(b" ") if _NUMBERS.fullmatch(rest) else 0


def _iter_text_entries(lines: Iterable[bytes], size: int, count: int | None) -> _Entries:
    row_count = 0
    for line in filter(None, map(bytes.rstrip, lines)):
        row_count += 1
        space_count = line.count(b" ")
        if space_count < size:
            raise ValueError("short row")
        if space_count == size:  # with more, the key contains spaces and is not a word
            key, _, numbers = line.partition(b" ")
            yield key.decode(errors="replace"), numbers
    if count not in (None, row_count):
        raise ValueError("wrong count")


def _iter_binary_entries(file: BufferedIOBase, size: int, count: int) -> _Entries:
    for _ in range(count):
        key = bytearray()
        while (byte := file.read(1)) not in (b" ", b""):
            key += byte
        raw = file.read(4 * size)
        if len(raw) < 4 * size:
            raise ValueError("short row")
        yield key.lstrip(b"\n").decode(errors="replace"), raw
    if file.read(_MAX_LINE_BYTES).strip():
        raise ValueError("wrong count")


@dataclass(repr=False)
class _SplitSentences:
    """The corpus, with long sentences split into chunks that gensim does not truncate."""

    sentences: Iterable[list[str]]

    def __iter__(self) -> Iterator[list[str]]:
        for sentence in self.sentences:
            for start in range(0, len(sentence), _MAX_SENTENCE_WORDS):
                yield sentence[start : start + _MAX_SENTENCE_WORDS]


def _train_word2vec(sentences: Iterable[list[str]], dim: int, seed: int) -> Any:
    """Train on one thread: with more, the result depends on their timing."""
    try:
        from gensim.models import Word2Vec
    except ImportError:
        raise ImportError(
            'embeddings="word2vec" needs gensim, the extra "skpath[word2vec]". '
            "If pip cannot build it, install it from conda-forge, on Python 3.14."
        ) from None
    corpus = _SplitSentences(sentences)
    if not any(corpus):
        raise _create_error('is "word2vec", which has no words to train on: every report is empty.')
    return Word2Vec(corpus, vector_size=dim, min_count=1, workers=1, seed=seed).wv
