"""The wording of one language: terms, cues, section headings and synonyms."""

import tomllib
from dataclasses import dataclass, field, fields
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Self

from skpath.exceptions import InputError
from skpath.icdo import parse_code
from skpath.terminology._flags import Cue, Section, Word

type PhraseTable = dict[str, list[str]]

INTERCHANGEABLE_PREFIX = "interchangeable"
_ENGLISH_DIRECTORY = Path(__file__).parent / "english"
_AFFIX_LISTS = ("prefix", "ending", "head_suffix", "entity_suffix", "procedure_suffix")
_ALLOWED_KEYS = {
    "cues": [cue.name.lower() for cue in Cue if not cue.name.endswith("_TOKEN")],
    "sections": [section.name.lower() for section in Section if section],
    "words": [
        *(word.name.lower() for word in Word if word != Word.IN_TERM),
        *_AFFIX_LISTS,
        "protected",
    ],
}


@dataclass(frozen=True, repr=False)
class Lexicon:
    """The wording that `TermMatcher` reads, besides a code book's names.

    Get the English one, or your own, from `load_lexicon`. Copies of an estimator share their
    lexicon, so do not edit its fields: use `dataclasses.replace`.

    Parameters
    ----------
    histologies : dict of str to list of str
        Terms, under keys such as "8500/2".
    sites : dict of str to list of str
        Terms, under keys such as "C50.9".
    site_parts : dict of str to list of str
        Terms for subsites that count only in a report that also names the organ.
    cues : dict of str to list of str
        Phrases, under the name of their effect, such as "negation_before".
    sections : dict of str to list of str
        Headings, under the name of their section, such as "history".
    words : dict of str to list of str
        Single words and affixes, under the name of their class, such as "stop".
    synonyms : dict of str to list of str
        Single words, under the word or words that they are read as.

    Examples
    --------
    >>> from skpath.terminology import Lexicon
    >>> Lexicon(histologies={"8010/3": ["Karzinom"]}, cues={"negation_before": ["kein"]})
    <Lexicon: 1 terms, 1 cues>
    """

    histologies: PhraseTable = field(default_factory=dict)
    sites: PhraseTable = field(default_factory=dict)
    site_parts: PhraseTable = field(default_factory=dict)
    cues: PhraseTable = field(default_factory=dict)
    sections: PhraseTable = field(default_factory=dict)
    words: PhraseTable = field(default_factory=dict)
    synonyms: PhraseTable = field(default_factory=dict)

    def __post_init__(self) -> None:
        for table in fields(self):
            _check_table(table.name, getattr(self, table.name))

    def __repr__(self) -> str:
        tables = self.histologies, self.sites, self.site_parts
        term_count = sum(len(terms) for table in tables for terms in table.values())
        return f"<Lexicon: {term_count} terms, {sum(map(len, self.cues.values()))} cues>"

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self


def load_lexicon(*paths: str | PathLike[str], include_english: bool = False) -> Lexicon:
    """Read a lexicon from TOML files whose tables are the fields of `Lexicon`.

    Parameters
    ----------
    *paths : str or path
        UTF-8 files. Lists under the same key are concatenated. With no paths, the result is the
        English lexicon.
    include_english : bool, default=False
        Whether the files add to the English lexicon instead of replacing it.

    Returns
    -------
    lexicon : Lexicon

    Examples
    --------
    >>> from skpath.terminology import load_lexicon
    >>> "negative for" in load_lexicon().cues["negation_list"]
    True
    """
    files = [Path(path).expanduser() for path in paths]
    if include_english or not files:
        files = [*sorted(_ENGLISH_DIRECTORY.glob("*.toml")), *files]
    tables: dict[str, PhraseTable] = {table.name: {} for table in fields(Lexicon)}
    for path in files:
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{path.name} is not a UTF-8 TOML file: {error}") from None
        if not document:
            raise InputError(f"{path.name} is empty; expected any of the tables {list(tables)}.")
        for name, table in document.items():
            if name not in tables:
                raise InputError(f"{path.name} has the table {name!r}; expected {list(tables)}.")
            _check_table(name, table)
            for key, phrases in table.items():
                tables[name].setdefault(key, []).extend(phrases)
    return Lexicon(**tables)


@cache
def load_default_lexicon() -> Lexicon:
    """Return the one English lexicon that all estimators share."""
    return load_lexicon()


def _check_table(name: str, table: object) -> None:
    if not isinstance(table, dict):
        raise InputError(f"The lexicon's {name} must be a table; got {type(table).__name__}.")
    for key, phrases in table.items():
        if not (isinstance(phrases, list) and all(isinstance(item, str) for item in phrases)):
            raise InputError(f"The lexicon's {name}[{key!r}] must be a list of strings.")
        if expected := _describe_expected_key(name, key):
            raise InputError(f"The lexicon's {name} has the key {key!r}; expected {expected}.")


def _describe_expected_key(name: str, key: str) -> str | None:
    """Return the valid keys of the table `name`, or None if `key` is one."""
    if name == "synonyms" or (name == "words" and key.startswith(INTERCHANGEABLE_PREFIX)):
        return None
    if name in _ALLOWED_KEYS:
        return None if key in _ALLOWED_KEYS[name] else f"one of {_ALLOWED_KEYS[name]}"
    code = parse_code(key)
    if name == "histologies":
        is_valid = code is not None and key == f"{code.text}/{code.behavior}"
        return None if is_valid else 'a histology with its behavior, such as "8500/3"'
    is_valid = code is not None and key == code.text and "." in key
    return None if is_valid else 'a subsite, such as "C50.9"'
