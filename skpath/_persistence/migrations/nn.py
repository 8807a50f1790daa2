"""The changes to the torch modules of `skpath.nn` since format 1."""

from functools import partial

from skpath._persistence.declarations import Migration
from skpath._persistence.modules import migrate_module

_NETWORK_KEYS = {
    "n_words": "vocabulary_size",
    "dim": "embedding_dim",
    "sizes": "class_counts",
    "width": "attention_dim",
    "encoder_settings": "encoder_params",
    "words": "word_embeddings",
    "onward": "forward_lstm",
    "reverse": "backward_lstm",
}
_CONTEXT_KEYS = {
    "sizes": "class_counts",
    "n_inputs": "input_dim",
    "positions": "position_embeddings",
    "project": "projection",
    "start": "start_scores",
    "moves": "transition_scores",
    "stay": "self_transition_score",
    "narrow": "input_projection",
    "prior": "log_prior",
    "codes": "probability_projection",
    "certainty": "confidence_projection",
}
_MODULES = {
    "report": Migration(new_name="report_network", renamed=_NETWORK_KEYS),
    "embedding context": Migration(new_name="embedding_context", renamed=_CONTEXT_KEYS),
    "evidence context": Migration(new_name="evidence_context", renamed=_CONTEXT_KEYS),
    "maximum context": Migration(new_name="maximum_context", renamed=_CONTEXT_KEYS),
}

MIGRATIONS = {
    "StoredModule": Migration(
        renamed={"settings": "params"}, convert=partial(migrate_module, _MODULES)
    ),
}
