import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from skpath.exceptions import InputError
from skpath.neural_network._word_vectors import load_word_vectors

tokenizers = pytest.importorskip("tokenizers")

TABLE = np.float32([[9, 9], [1, 0], [0, 2], [4, 4]])
WORDS = ["adenocarcinoma", "lung", "unknown"]


def write_model(directory, tensors):
    directory.mkdir(exist_ok=True)
    vocabulary = {"[UNK]": 0, "adeno": 1, "##carcinoma": 2, "lung": 3}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.save(str(directory / "tokenizer.json"))
    save_file(tensors, directory / "model.safetensors")


def load_vectors(source):
    return load_word_vectors(source, WORDS, [], dim=99, seed=0)


@pytest.mark.parametrize(
    ("subdirectory", "tensors"),
    [
        ("", {"embeddings": TABLE}),
        ("0_StaticEmbedding", {"embedding.weight": TABLE.astype(np.float16)}),
        (
            "",
            {
                "embeddings": TABLE[::-1] / 2,
                "mapping": np.arange(4)[::-1].copy(),
                "weights": np.full(4, 2.0),
            },
        ),
    ],
)
def test_word_vector_is_mean_of_subword_vectors(tmp_path, subdirectory, tensors):
    write_model(tmp_path / subdirectory, tensors)
    vectors, found = load_vectors(tmp_path)
    assert vectors.tolist() == [[0.5, 1], [4, 4], [0, 0]]
    assert found.tolist() == [True, True, False]


def test_only_hub_names_are_downloaded(tmp_path, monkeypatch):
    names = []
    monkeypatch.setattr(
        "huggingface_hub.snapshot_download", lambda name, **_: names.append(name) or tmp_path
    )
    monkeypatch.chdir(tmp_path)
    write_model(tmp_path, {"embeddings": TABLE})
    (tmp_path / "vectors").mkdir()
    for path in ("vectors/typo", "typo/glove.txt", "typo/glove.txt.gz", "/typo/glove", "glove"):
        with pytest.raises(InputError, match="local file"):
            load_vectors(path)
    assert load_vectors("owner/model-8M")[1].any()
    assert names == ["owner/model-8M"]


def test_other_model_raises(tmp_path):
    write_model(tmp_path, {"encoder.layer.0.weight": TABLE})
    with pytest.raises(InputError, match="use TransformerClassifier"):
        load_vectors(tmp_path)


def test_missing_library_error_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ImportError, match=r"skpath\[transformers\]"):
        load_vectors("owner/model")
