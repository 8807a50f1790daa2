"""The review rules that read the text, and the test of whether they hold on a registry's data."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skpath._text import tokenize
from skpath._validation import Reports, Tasks
from skpath.autocoding import _text_checks as checks
from skpath.autocoding._findings import Findings, merge_in_scope
from skpath.autocoding._task_codes import TumorCodes, decode_tumor_codes, infer_roles
from skpath.base import ContextScope


class TextRule(NamedTuple):
    """A check, the roles of which it needs a task, and its tolerance on the training labels."""

    description: str
    check: checks.Check
    required_roles: tuple[str, ...] = ()
    max_violation_rate: float = 0.3


TEXT_RULES = {
    # Addenda without tumor IDs state no diagnosis, so the tolerance is high.
    "diagnosis": TextRule("A reportable diagnosis is stated", checks.check_diagnosis, (), 0.7),
    "primaries": TextRule("There is one primary tumor", checks.check_primaries),
    "behavior": TextRule(
        "The behavior agrees with the text", checks.check_behavior, ("histology", "behavior")
    ),
    "site": TextRule("The primary site agrees with the text", checks.check_site, ("subsite",), 0.7),
    "histology": TextRule(
        "The histology agrees with the text", checks.check_histology, ("histology",), 0.5
    ),
    "side": TextRule("The side agrees with the text", checks.check_side, ("laterality",)),
}

_OTHER_LANGUAGE = "the terms do not cover the language of the reports"
_OTHER_LABELS = "the labels are not codes of cancers"
_MAX_OTHER_LANGUAGE_RATE = 0.1
_MIN_CLASS_TUMOR_COUNT = 5
_LANGUAGE_SAMPLE_SIZE = 200
_ENGLISH_WORDS = frozenset(
    word
    for words in (
        "the and with of is are for from not to by this left right upper lower biopsy resection",
        "specimen tissue cell cells lymph node margin margins breast lung skin kidney liver",
    )
    for word in words.split()
)


@dataclass(frozen=True, repr=False)
class TextRules:
    """The subset of `TEXT_RULES` that is in force.

    Attributes
    ----------
    disabled_rules : dict of str to str
        The cause, for each key of `TEXT_RULES` that is not applied.
    """

    disabled_rules: dict[str, str]

    @classmethod
    def from_vocabulary(cls, tasks: Tasks, vocabulary: Collection[str] | None) -> Self:
        """Select rules without training reports, by the tasks and the model's vocabulary."""
        if vocabulary is not None and not _is_english(vocabulary):
            return cls(dict.fromkeys(TEXT_RULES, _OTHER_LANGUAGE))
        if not _has_code_task(tasks):
            return cls(dict.fromkeys(TEXT_RULES, _OTHER_LABELS))
        return cls(_find_rules_without_task(tasks))

    @classmethod
    def from_reports(
        cls,
        reports: Reports,
        findings: list[Findings],
        tasks: Tasks,
        labels: np.ndarray,
        knowledge: checks.CodingKnowledge,
        has_lexicon: bool,
    ) -> Self:
        """Disable the rules that would reject the true labels of too many of these tumors."""
        disabled = _find_rules_without_task(tasks)
        codes = decode_tumor_codes(tasks, labels)
        # Several tumors under one ID are a fault of the IDs, which must not disable its detection.
        merged = merge_in_scope(findings, reports, ContextScope.CASE)
        findings = [row._replace(has_conflict=False) for row in merged]
        sample = reports.texts.iloc[:: 1 + len(reports) // _LANGUAGE_SAMPLE_SIZE]
        is_covered = has_lexicon or _is_english(tokenize(sample.tolist()).words)
        for name, rule in TEXT_RULES.items():
            if name in disabled:
                continue
            rows = zip(findings, codes, strict=True)
            is_violated = np.array([any(rule.check(*row, knowledge)) for row in rows], dtype=bool)
            rate = pd.Series(is_violated).groupby(reports.tumors).mean().mean()
            if rate > (rule.max_violation_rate if is_covered else _MAX_OTHER_LANGUAGE_RATE):
                if name == "diagnosis" and not is_covered:
                    return cls(dict.fromkeys(TEXT_RULES, _OTHER_LANGUAGE))
                disabled[name] = f"it does not hold for {rate:.0%} of the training tumors"
            elif not _has_code_task(tasks) and _rejects_class(is_violated, labels, reports.tumors):
                disabled[name] = _OTHER_LABELS
        return cls(disabled)

    def is_enabled(self, name: str) -> bool:
        """Return whether the rule with this key in `TEXT_RULES` is in force."""
        return name not in self.disabled_rules

    def iter_violations(
        self,
        findings: list[Findings],
        codes: list[TumorCodes],
        tasks: Tasks,
        knowledge: checks.CodingKnowledge,
    ) -> Iterator[tuple[np.ndarray, str]]:
        """Yield a mask of shape (reports, tasks) with each reason, in the order of the rules."""
        task_roles = infer_roles(tasks)
        for name in filter(self.is_enabled, TEXT_RULES):
            rows_by_violation: dict[checks.Violation, list[int]] = {}
            for row, arguments in enumerate(zip(findings, codes, strict=True)):
                for violation in TEXT_RULES[name].check(*arguments, knowledge):
                    rows_by_violation.setdefault(violation, []).append(row)
            # The order of a rule's reasons must not depend on the other rows of the batch.
            for reason, roles in sorted(
                rows_by_violation, key=lambda key: key.reason, reverse=True
            ):
                mask = np.zeros((len(findings), len(task_roles)), dtype=bool)
                rows = rows_by_violation[checks.Violation(reason, roles)]
                mask[rows] = [roles is None or role in roles for role in task_roles]
                yield mask, reason


def _has_code_task(tasks: Tasks) -> bool:
    return not {"subsite", "histology"}.isdisjoint(infer_roles(tasks))


def _find_rules_without_task(tasks: Tasks) -> dict[str, str]:
    roles = set(infer_roles(tasks))
    return {
        name: f"no task holds {' or '.join(rule.required_roles)} codes"
        for name, rule in TEXT_RULES.items()
        if rule.required_roles and roles.isdisjoint(rule.required_roles)
    }


def _rejects_class(is_violated: np.ndarray, labels: np.ndarray, tumors: np.ndarray) -> bool:
    """Return whether a rule rejects most tumors of some class, as it would "benign"."""
    for column in labels.T:
        rates = pd.Series(is_violated).groupby([column, tumors]).mean().groupby(level=0)
        is_rejected = (rates.mean() > 0.5) & (rates.size() >= _MIN_CLASS_TUMOR_COUNT)
        if is_rejected.loc[0:].any():
            return True
    return False


def _is_english(words: Collection[str]) -> bool:
    """Require more marker words of a larger vocabulary, which may include English citations."""
    min_count = min(3 + len(words) // 100, 0.75 * len(_ENGLISH_WORDS))
    return len(_ENGLISH_WORDS.intersection(words)) >= min_count
