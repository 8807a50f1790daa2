"""Tiny encoders for `TorchClassifier` and `TransformerClassifier`."""

import atexit
import shutil
import tempfile
from functools import cache
from string import ascii_lowercase, digits, punctuation

import torch
from torch import nn

WORDS = "breast lung skin ductal carcinoma adeno ##carcinoma melanoma core wedge excision the slide"


class ConvEncoder(nn.Module):
    """Returns an embedding for each report."""

    def __init__(self, embedding_dim, channel_count=16):
        super().__init__()
        self.convolution = nn.Conv1d(embedding_dim, channel_count, 3, padding=1)

    def forward(self, vectors, mask):
        return (self.convolution(vectors.mT).relu() * mask[:, None]).amax(dim=2)


class TinyTransformerPath:
    """The directory of a randomly initialized encoder, which is written on first use."""

    def __init__(self, model_type="bert"):
        self.model_type = model_type

    def __fspath__(self):
        return write_transformer(self.model_type)

    def __repr__(self):
        return f"TinyTransformerPath({self.model_type!r})"


@cache
def write_transformer(model_type):
    import transformers

    directory = tempfile.mkdtemp(prefix="tiny-transformer-")
    atexit.register(shutil.rmtree, directory)
    characters = ascii_lowercase + digits
    tokens = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", *WORDS.split()]
    tokens += [*characters, *punctuation, *(f"##{character}" for character in characters)]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocabulary).save_pretrained(directory)
    config = transformers.AutoConfig.for_model(
        model_type,
        vocab_size=len(tokens),
        pad_token_id=1,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=34,
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        model = transformers.AutoModel.from_config(config)
        model.get_input_embeddings().weight.data *= 10  # words outweigh positions, as if trained
    model.save_pretrained(directory)
    return directory
