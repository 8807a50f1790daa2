import gzip
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skpath.neural_network._word_vectors import load_word_vectors

KEYS = ["the", "Colon", "HER2", "colon", "Her2", "naïve", "2"]
WORDS = ["colon", "absent", "her2", "2", "the"]


def load_vectors(source, words=WORDS):
    return load_word_vectors(source, words, [], dim=99, seed=0)


@pytest.fixture
def keyed():
    keyed = pytest.importorskip("gensim.models").KeyedVectors(4)
    keyed.add_vectors(KEYS, np.random.default_rng(0).normal(size=(7, 4)).astype(np.float32))
    keyed.vectors[0, 0] = np.frombuffer(b"1\n ?", dtype="<f4")[0]  # binary that starts like text
    return keyed


def assert_vectors_match(source, keyed):
    vectors, found = load_vectors(source)
    expected = [keyed["colon"], np.zeros(4), keyed["HER2"], keyed["2"], keyed["the"]]
    assert_array_equal(vectors, np.array(expected, dtype=np.float32), strict=True)
    assert found.tolist() == [True, False, True, True, True]


def test_loads_keyed_vectors(keyed):
    assert_vectors_match(keyed, keyed)


@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize(("binary", "header"), [(False, False), (False, True), (True, True)])
def test_loads_gensim_exports(keyed, tmp_path, name, binary, header):
    keyed.save_word2vec_format(str(tmp_path / name), binary=binary, write_header=header)
    assert_vectors_match(tmp_path / name, keyed)
    assert_vectors_match(str(tmp_path / name), keyed)


def test_loads_binary_file_with_line_breaks(keyed, tmp_path):
    rows = [key.encode() + b" " + keyed[key].tobytes() + b"\n" for key in KEYS]
    (tmp_path / "v").write_bytes(b"7 4\n" + b"".join(rows))
    assert_vectors_match(tmp_path / "v", keyed)


def test_skips_glove_keys_that_are_not_words(tmp_path):
    rows = b", 1 2\r\n. . . 3 4\nat name@domain.com 5 6\n\xc2\x85 0 0\n\xff 0 0\nat 7 -8e-1 \n\n"
    (tmp_path / "v").write_bytes(rows)
    vectors, found = load_vectors(tmp_path / "v", ["at", ".", ","])
    assert_array_equal(vectors, np.float32([[7, -0.8], [0, 0], [1, 2]]))
    assert found.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("v", b""),
        ("v", b"Jane Doe has a tumor\n"),
        ("v", b"a 1 2\ncolon 1 Jane\n"),
        ("v", b"the 1 2\nb 1"),
        ("v", b"3 2\nthe 1 2\n"),
        ("v", b"2 2\nthe " + bytes(8) + b"a " + bytes(5)),
        ("v", b"1 2\nthe " + bytes(8) + b"a " + bytes(8)),
        ("v", pickle.dumps({"the": [1.0, 2.0]})),
        ("v.gz", b"the 1 2\n"),
        ("v.gz", gzip.compress(b"the 1 2\n", mtime=0)[:-9]),
    ],
)
def test_corrupt_file_raises(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match="not a complete GloVe or word2vec file") as error:
        load_vectors(tmp_path / name)
    assert error.value.__context__ is None


@pytest.mark.parametrize(
    ("content", "message"), [("x 1 2", "none of the vocabulary's 5"), ("a 1\nthe nan", "NaN")]
)
def test_file_without_usable_vectors_raises(tmp_path, content, message):
    (tmp_path / "v").write_text(content)
    with pytest.raises(ValueError, match=message):
        load_vectors(tmp_path / "v")


def test_invalid_source_raises(tmp_path, monkeypatch):
    for source in ["glove", tmp_path]:
        with pytest.raises(ValueError, match="local file"):
            load_vectors(source)
    with pytest.raises(ValueError, match="got a ndarray"):
        load_vectors(np.zeros((2, 2)))
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(ImportError, match=r"skpath\[word2vec\]"):
        load_vectors("word2vec")


def test_word2vec_does_not_truncate_long_report():
    pytest.importorskip("gensim")
    report = [f"w{i}" for i in range(12_000)] + ["ductal", "carcinoma"] * 500
    vectors, found = load_word_vectors("word2vec", ["ductal", "absent"], [report], dim=16, seed=0)
    assert found.tolist() == [True, False]
    assert np.abs(vectors[0]).max() > 2 / 16  # untrained entries are within 1 / dim
    with pytest.raises(ValueError, match="every report is empty"):
        load_word_vectors("word2vec", ["ductal"], [[]], dim=16, seed=0)


def test_word2vec_is_reproducible_across_processes():
    pytest.importorskip("gensim")
    script = (
        "from skpath.neural_network._word_vectors import load_word_vectors as word_vectors\n"
        "words = [f'w{i}' for i in range(300)]\n"
        "print(word_vectors('word2vec', words, [words] * 100, 4, 1)[0].tolist())"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | hashing)
        for hashing in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2"})
    )
    assert first == second


@pytest.mark.parametrize("header", ["", "1 2\n"])
def test_byte_order_mark_is_ignored(header, tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text(f"{header}lung 1 2\n", encoding="utf-8-sig")
    assert load_word_vectors(path, ["lung"], [], 2, 0)[0].tolist() == [[1, 2]]
