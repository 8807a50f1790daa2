"""Values keep their types, string tables are stored once, and users' classes only by name."""

import pickle
import struct
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from torch import nn

from skpath import CNNClassifier, EnsembleClassifier, NaiveBayesClassifier, load, save
from skpath._persistence.container import read_contents, write_contents
from skpath.exceptions import InputError, ModelFileError
from skpath.icdo import CodeBook
from tests._persistence.model_files import get_fixture_path, load_fixture, round_trip


@pytest.mark.parametrize(
    "labels",
    [
        np.array([8500, 8140], dtype=np.int16),
        np.array([8500.0, 8140.0]),
        np.array([True, False]),
        np.array(["007", "é\n"]),
        np.array([8500, "not cancer"], dtype=object),
        np.array([2**70, 1], dtype=object),
        pd.DataFrame({7: ["a", "b"], ("grade", 1): [1, 2]}),
    ],
)
def test_labels_keep_their_types(labels, path):
    texts = ["left", "right"]
    model = NaiveBayesClassifier(min_tumors=1).fit(texts, labels)
    expected, actual = model.predict(texts), round_trip(model, path).predict(texts)
    assert repr(actual) == repr(expected)
    pd.testing.assert_frame_equal(pd.DataFrame(actual), pd.DataFrame(expected))


@pytest.mark.parametrize(
    "value",
    [
        {8500: 2.0, "8500": 1, (1, None): [True], np.int8(3): {"object": 0}},
        (np.float32(0.1), np.float64(2), np.str_("C50"), np.True_, np.uint64(2**64 - 1)),
        [float("nan"), -float("inf"), np.float32("inf"), -0.0, 1.0, "\ud800"],
        [range(1, 9, 2), {"a"}, frozenset([1])],
        np.arange(12).reshape(3, 4)[::-1, ::2],
        [np.array(3.5), np.empty((0, 4), np.float16), np.empty((0, 2), object)],
        np.array([[None, 1], ["a", 2.0]], dtype=object),
        np.fromiter([(1, 2), (1, 3)], dtype=object),
        np.ma.MaskedArray([1.5, 2.5], [True, False]),
        [["", "\0", "\n", "\ud800", "é"] * 4, ("a", "b") * 8, ["a"] * 16 + [np.str_("a")]],
        np.array([list("abcdefghij")] * 2),
        [{f"w{i}": i + 2 for i in range(20)}, {f"w{i}": -i for i in range(20)}],
        {f"w{i}": i or False for i in range(20)},
    ],
)
def test_values_keep_their_types(value, path):
    assert repr(round_trip(value, path)) == repr(value)


def test_fortran_arrays_sparse_matrices_and_random_states_round_trip(path):
    dense, state = np.asfortranarray(np.arange(6.0).reshape(2, 3)), np.random.RandomState(1)
    state.standard_normal()
    loaded_dense, sparse, loaded_state = round_trip((dense, csr_matrix(dense), state), path)
    assert loaded_dense.flags.f_contiguous
    assert loaded_dense.flags.writeable
    assert loaded_dense.tolist() == sparse.toarray().tolist() == dense.tolist()
    assert loaded_state.standard_normal(3).tolist() == state.standard_normal(3).tolist()


def read_header(path):
    saved_bytes = path.read_bytes()
    return saved_bytes[8 : 8 + struct.unpack_from("<Q", saved_bytes)[0]]


def test_make_coder_stores_each_word_once_outside_the_header(path):
    assert get_fixture_path("make_coder").read_bytes().count(b"necrosis") == 10
    save(load_fixture("make_coder"), path)
    assert path.read_bytes().count(b"necrosis") == 1
    assert b"necrosis" not in read_header(path)


def test_500_000_words_are_stored_once_for_equal_and_overlapping_vocabularies(path):
    vocabulary = {f"word{index}": index + 2 for index in range(500_000)}
    vocabularies = [vocabulary, dict(vocabulary), vocabulary | {"other": 500_002}]
    assert round_trip(vocabularies, path) == vocabularies
    assert len(read_header(path)) < 1_000
    pool_size, table_size = sum(len(word) + 3 for word in vocabulary), 4 * len(vocabulary)
    assert path.stat().st_size < pool_size + 2 * table_size + 2_000


def test_equal_code_books_are_stored_once_outside_the_header(path):
    book = CodeBook({"C34.1": ["Upper lobe of the lung"]})
    books = [book, book, pickle.loads(pickle.dumps(book)), CodeBook()]
    members = [(f"m{index}", CNNClassifier(code_book=book)) for index, book in enumerate(books)]
    loaded = round_trip(EnsembleClassifier(members), path)
    assert [member.code_book for _, member in loaded.estimators] == books
    assert path.read_bytes().count(b"Upper lobe of the lung") == 1
    assert b"Upper lobe" not in read_header(path)


class MyEncoder(nn.Module):
    pass


def test_user_class_is_resolved_only_among_allowed_classes(path):
    save({"module": MyEncoder}, path)
    assert __name__.encode() not in path.read_bytes()
    assert load(path, allowed_classes=[nn.Linear, MyEncoder]) == {"module": MyEncoder}
    for allowed_classes in ([], [nn.Linear]):
        with pytest.raises(ModelFileError, match=r"allowed_classes=\[MyEncoder\]") as caught:
            load(path, allowed_classes=allowed_classes)
        assert caught.value.parameter == "allowed_classes"


def test_user_class_name_is_never_imported(path):
    save(MyEncoder, path)
    contents = read_contents(path)
    contents.model = {"user_class": "this:s"}
    write_contents(contents, path)
    with pytest.raises(ModelFileError, match="not in allowed_classes"):
        load(path, allowed_classes=[MyEncoder])
    assert "this" not in sys.modules


def test_ambiguous_or_invalid_user_classes_raise(path):
    namesake = type("MyEncoder", (nn.Module,), {})
    with pytest.raises(ModelFileError, match="two different module classes named 'MyEncoder'"):
        save([MyEncoder, namesake], path)
    with pytest.raises(ModelFileError, match="not supported"):
        save(dict, path)
    save(MyEncoder, path)
    for allowed_classes in (MyEncoder, ["MyEncoder"], [MyEncoder()], [MyEncoder, namesake]):
        with pytest.raises(InputError, match="allowed_classes"):
            load(path, allowed_classes=allowed_classes)
