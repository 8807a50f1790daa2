"""Load a Hugging Face encoder as plain data, and apply its tokenizer."""

import json
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skpath._backend import resolve_device, seed_torch
from skpath._text import FIRST_WORD_ID, Tokens, find_token_spans
from skpath._utils import compute_offsets
from skpath.exceptions import InputError
from skpath.nn import import_huggingface, remove_input_embeddings, sanitize_config

_POSITION_OFFSET = 2  # RoBERTa and its relatives reserve the first two position embeddings


@dataclass(frozen=True, repr=False)
class PretrainedModel:
    """A pretrained encoder.

    Attributes
    ----------
    tokenizer : ndarray of uint8
        The tokenizer's JSON.
    vectors : ndarray of float32
        The subword embeddings, from row `FIRST_WORD_ID`. The rows before it are their mean.
    encoder_params, weights : dict
        The constructor's arguments and the parameters of `TransformerEncoder`.
    """

    tokenizer: np.ndarray
    vectors: np.ndarray
    encoder_params: dict[str, Any]
    weights: dict[str, Tensor]


def load_pretrained_model(model_name: str | os.PathLike[str], window_size: int) -> PretrainedModel:
    """Load a model by its hub name or directory. No code of the model's repository is run."""
    with seed_torch(0, resolve_device("cpu", fitting=True)), torch.no_grad():
        tokenizer, model = _load_components(model_name)
        embeddings = model.get_input_embeddings()
        table = embeddings(torch.arange(embeddings.num_embeddings))  # applies any scaling
        remove_input_embeddings(model, table.shape[1])
        vectors = torch.cat([table.mean(dim=0).expand(FIRST_WORD_ID, -1), table]).numpy()
    backend = tokenizer.backend_tokenizer
    backend.no_truncation()
    backend.no_padding()
    template = backend.encode("a")
    special_ids = np.array(template.ids)[np.array(template.special_tokens_mask, dtype=bool)]
    prefix_length = template.special_tokens_mask.index(0)
    position_count = getattr(model.config, "max_position_embeddings", None) or np.inf
    max_size = min(tokenizer.model_max_length, position_count)
    if tokenizer.model_max_length > position_count:
        max_size -= _POSITION_OFFSET
    encoder_params = {
        "config": json.dumps(sanitize_config(json.loads(model.config.to_json_string(False)))),
        "window_size": int(min(window_size, max_size)),
        "prefix_length": prefix_length,
        "suffix_length": len(special_ids) - prefix_length,
    }
    weights = {f"model.{name}": value for name, value in model.state_dict().items()}
    weights["special_vectors"] = table[special_ids]
    serialized = np.frombuffer(backend.to_str().encode(), np.uint8).copy()
    return PretrainedModel(serialized, vectors, encoder_params, weights)


def _load_components(model_name: str | os.PathLike[str]) -> tuple[Any, Any]:
    transformers = import_huggingface("transformers")
    directory = Path(model_name).expanduser()
    source = str(directory) if directory.is_dir() else os.fspath(model_name)
    previous_hook = transformers.logging.set_tqdm_hook(  # hides the bar "Loading weights"
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True})
    )
    try:
        config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        model = transformers.AutoModel.from_pretrained(
            source, trust_remote_code=False, dtype=torch.float32, attn_implementation="eager"
        )
    except Exception as error:  # transformers, safetensors and tokenizers share no base class
        raise InputError(
            f"{{parameter}} is {source!r}, which cannot be loaded. It must be the Hugging Face "
            "name or the directory of a model that needs no remote code. "
            f"{type(error).__name__}: {' '.join(str(error).split())}",
            parameter="model_name",
        ) from error
    finally:
        transformers.logging.set_tqdm_hook(previous_hook)
    if config.is_encoder_decoder or model.main_input_name != "input_ids":
        cause = f"must be a text encoder, such as BERT; got a {config.model_type} model."
    elif not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
        cause = f"is {source!r}, which has no tokenizer for the tokenizers library."
    else:
        return tokenizer, model
    raise InputError(f"{{parameter}} {cause}", parameter="model_name")


def encode_subwords(serialized: np.ndarray, texts: list[str]) -> tuple[Tokens, np.ndarray]:
    """Split texts into subwords, without those that skpath's tokenizer drops (markup and IDs).

    Returns the subwords as rows of `PretrainedModel.vectors`, and for each subword the index in
    its text of the first of skpath's tokens that it overlaps.
    """
    # An unpaired surrogate becomes "?", which keeps the character offsets.
    encodings = _parse_tokenizer(serialized.tobytes()).encode_batch(
        [text.encode(errors="replace").decode() for text in texts], add_special_tokens=False
    )
    ids, token_indices = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    for text, encoding in zip(texts, encodings, strict=True):
        starts, ends = find_token_spans(text)
        spans = np.array(encoding.offsets, np.int64).reshape(-1, 2)
        first, stop = ends.searchsorted(spans[:, 0], "right"), starts.searchsorted(spans[:, 1])
        is_kept = first < stop
        ids.append(np.array(encoding.ids, np.int32)[is_kept] + FIRST_WORD_ID)
        token_indices.append(first[is_kept])
    offsets = compute_offsets(np.array([len(row) for row in ids[1:]], np.int64))
    return Tokens([], np.concatenate(ids), offsets), np.concatenate(token_indices)


@lru_cache(maxsize=2)
def _parse_tokenizer(serialized: bytes) -> Any:
    tokenizer = import_huggingface("tokenizers").Tokenizer.from_buffer(serialized)
    tokenizer.encode_special_tokens = True  # "[SEP]" in a report is text
    return tokenizer
