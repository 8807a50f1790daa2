"""English words that are never evidence, even if one laboratory's template ties them to a code."""

import re
from functools import cache

import numpy as np

from skpath._text import Tokens

_ADMINISTRATIVE_WORDS = """
    accession account addendum address addressee admitted agree agreed amended approved attached
    attachment attending attention attn authorized avenue billing birth blank call cc center centre
    certified chart clia client clinic code codes collected comments confidential confidentiality
    contact continued copies copy cover cpt date dated dear delete department dept destroy dictated
    director disclaimer disclosure distribution dob doctor document documents dr duplicate e
    electronic electronically email enclosed end error facility facsimile fax faxed final form
    forward health healthcare hipaa hospital id immediately including individual information
    institute insurance intended intentionally lab laboratories laboratory legally letter mail
    mailing md medical medicine memo memorial message mrn name notice notify number office ordered
    ordering original page pages pathologist pathology patient personally phd phone physician please
    printed privacy privileged prohibited protected provider questions re receipt received recipient
    record records referring regards registrar registry released reply report reported reports
    request requested requisition resident return review reviewed routing scan scanned send sender
    sent service services sheet sign signature signed sincerely slides staff street strictly subject
    suite surgical tel telephone thank thanks time total transcribed transmission transmittal
    transmitted unauthorized university urgent use verified
"""
_FUNCTION_WORDS = """
    a above all am an and any are as at be been below by can contain contains did do does for from
    has have i if in is it may no not of on only or our should that the these this to us was we were
    will with you your
"""
# The word before one of these is administrative too, as in "cancer registry" or "left blank".
_HEAD_WORDS = """
    blank center centre clinic hospital institute registrar registry
"""


def find_administrative_tokens(tokens: Tokens) -> np.ndarray:
    """Return a mask of the tokens that no n-gram of evidence may contain."""
    is_modifier = np.roll(_find_words(tokens, _HEAD_WORDS), -1)
    is_modifier[tokens.offsets[tokens.offsets > 0] - 1] = False  # the last token of a report
    return _find_words(tokens, _ADMINISTRATIVE_WORDS) | is_modifier


def find_function_tokens(tokens: Tokens) -> np.ndarray:
    """Return a mask of the tokens that are evidence only next to another word."""
    return _find_words(tokens, _FUNCTION_WORDS)


@cache
def _inflect_words(words: str) -> frozenset[str]:
    """Return the space-separated `words`, and the regular inflections of the longer ones."""
    stems = [re.sub("(ed|ing|es?|s)$", "", word) for word in words.split() if len(word) > 5]
    suffixes = ("", "e", "s", "es", "ed", "ing")
    return frozenset([*words.split(), *(stem + suffix for stem in stems for suffix in suffixes)])


def _find_words(tokens: Tokens, words: str) -> np.ndarray:
    word_set = _inflect_words(words)
    return np.array([word in word_set for word in tokens.words])[tokens.ids]
