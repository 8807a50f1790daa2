"""`StoredModule`, and the params and weights of the torch modules in `skpath.nn`."""

from functools import partial

from skpath._persistence.declarations import ClassSchema, ModuleSchema
from skpath._persistence.modules import check_module, decode_module, encode_module

_CONTEXT_PARAMS = "class_counts online"
_MIXER_WEIGHTS = "mixer position_embeddings projection gru"
_CRF_WEIGHTS = "crfs start_scores transition_scores self_transition_score"

MODULES = {
    "report_network": ModuleSchema(
        "report_network",
        params="""vocabulary_size embedding_dim class_counts dropout encoder
            encoder_params filter_sizes n_filters mixed_precision hidden_size
            attention_dim n_heads module module_params config window_size prefix_length
            suffix_length""",
        weights="""word_embeddings encoder head filters forward_lstm
            backward_lstm word_level line_level weights biases target module model
            special_vectors feature_mean feature_scale""",
        opaque="module module_params model",
    ),
    "embedding_context": ModuleSchema(
        "embedding_context",
        params=f"{_CONTEXT_PARAMS} input_dim mixer crf",
        weights=f"{_MIXER_WEIGHTS} {_CRF_WEIGHTS} input_projection head",
    ),
    "evidence_context": ModuleSchema(
        "evidence_context",
        params=f"{_CONTEXT_PARAMS} mixer crf",
        weights=f"""{_MIXER_WEIGHTS} {_CRF_WEIGHTS} log_prior probability_projection
            confidence_projection gates correction""",
    ),
    "maximum_context": ModuleSchema(
        "maximum_context", params=f"{_CONTEXT_PARAMS} input_dim", weights="head"
    ),
}

CLASSES = {
    "StoredModule": ClassSchema(
        "skpath._backend:StoredModule",
        "kind params weights",
        transient="_built",
        before_save=partial(encode_module, MODULES),
        before_load=partial(decode_module, MODULES),
        after_load=check_module,
    ),
}
