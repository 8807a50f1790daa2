"""Assign the weight of each mention to its tokens, for the class that it supports."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from skpath._text import find_token_spans
from skpath._utils import compute_offsets
from skpath.icdo import ITEM_CODE_NAMES, infer_item, parse_code, standardize_label
from skpath.terminology import _coding_rules as rules
from skpath.terminology._flags import Assertion
from skpath.terminology._summary import compute_section_weights

_ORGAN_FACTOR = 0.5
_SIDE_MASKS = {"1": 1, "2": 2, "4": 3}


def compute_mention_support(
    mentions: pd.DataFrame,
    codes: np.ndarray,
    task: Hashable,
    classes: np.ndarray,
    chosen: np.ndarray,
) -> np.ndarray:
    """Return each mention's weight for the `chosen` class index of its report, or for -1 zeros.

    `codes` holds the code of each mention's term.
    """
    keys = pd.DataFrame([*(_parse_class(label, task) for label in classes), {}])
    keys = keys.reindex(columns=["subsite", "site", "histology", "behavior", "side"])
    keys = keys.iloc[chosen[mentions["row"]]].set_axis(mentions.index)
    is_histology, at_site = mentions["is_histology"], mentions["site"] == keys["site"]
    names_histology = mentions["histology"] == keys["histology"]
    for site, named, coded in rules.SITE_SPECIFIC_CODES:
        is_recoded = (mentions["site"] == site) & (keys["histology"] == int(coded[:4]))
        names_histology |= is_recoded & (codes == named)
    is_diagnosis = is_histology & ~mentions["nested"] & ~mentions["generic"]
    factors = np.select(
        [
            names_histology | (codes == keys["subsite"]),
            is_diagnosis & (mentions["behavior"] == keys["behavior"]),
            ~is_histology & (mentions["side"] == keys["side"]),
            at_site & (is_diagnosis | ~is_histology),
        ],
        [1.0, 1.0, 1.0, np.where(is_histology, _ORGAN_FACTOR**2, _ORGAN_FACTOR)],
    )
    is_affirmed = mentions["assertion"] == Assertion.AFFIRMED
    return (
        factors * is_affirmed * mentions["score"] * compute_section_weights(mentions)
    ).to_numpy()


def spread_over_tokens(
    texts: list[str], mentions: pd.DataFrame, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Assign each token the largest of its mentions' `weights`, of shape (mentions, tasks).

    Returns the tokens' weights and each report's offsets among them.
    """
    spans = [find_token_spans(text) for text in texts]
    offsets = compute_offsets(np.array([len(starts) for starts, _ in spans], dtype=np.int64))
    tokens = np.zeros((offsets[-1], weights.shape[1]), dtype=np.float32)
    is_used = weights.any(axis=1)
    columns = (mentions.loc[is_used, name].tolist() for name in ("row", "start", "end"))
    for row, start, end, weight in zip(*columns, weights[is_used], strict=True):
        starts, ends = spans[row]
        first, last = ends.searchsorted(start, "right"), starts.searchsorted(end)
        inside = tokens[offsets[row] + first : offsets[row] + last]
        np.maximum(inside, weight, out=inside)
    return tokens, offsets


def _parse_class(label: object, task: Hashable) -> dict[str, object]:
    """Return the values that a mention has if it supports `label`."""
    item, text = infer_item(task), standardize_label(label, task)
    if item == "behavior" and text in ITEM_CODE_NAMES[item]:
        return {"behavior": min(int(text), 3)}
    if item == "laterality" and text in _SIDE_MASKS:
        return {"side": _SIDE_MASKS[text]}
    code = parse_code(label)
    if code is None or code.is_icdo4:
        return {}
    if code.kind == "histology":
        return {"histology": int(code.text)}
    return {"subsite": code.text, "site": int(code.text[1:3])}
