"""The rules that send a code to review regardless of its risk."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from skpath._validation import Tasks
from skpath.autocoding._code_rules import CodeRules
from skpath.autocoding._sources import TrustedSources
from skpath.autocoding._task_codes import find_tasks, format_classes, infer_roles
from skpath.autocoding._term_counts import TermCounts
from skpath.autocoding._text_checks import CodingKnowledge
from skpath.autocoding._text_rules import TEXT_RULES, TextRules


@dataclass(frozen=True, repr=False)
class ReviewRules:
    """The fitted state of all review rules."""

    sources: TrustedSources
    code_rules: CodeRules
    text_rules: TextRules
    term_counts: TermCounts

    def list_rules(self, can_screen: bool) -> pd.DataFrame:
        """Return the table of `AutoCoder.rules`."""
        causes = {
            rule.description: self.text_rules.disabled_rules.get(name, "")
            for name, rule in TEXT_RULES.items()
        }
        has_list = bool(self.code_rules.validation_list.site_groups)
        causes["The codes are in the validation list"] = "" if has_list else "there is no list"
        causes["Reports that are not reportable leave the queue"] = (
            "" if can_screen else "too few reports are labeled as cancer and as not cancer"
        )
        rows = [(rule, not cause, cause) for rule, cause in causes.items()]
        return pd.DataFrame(rows, columns=["rule", "in_force", "note"])


def build_knowledge(
    tasks: Tasks, unlabeled_classes: list[np.ndarray], term_counts: TermCounts
) -> CodingKnowledge:
    """Return what the checks of the text need from the fit."""
    labeled_codes = {
        code
        for role in ("subsite", "histology")
        for task in find_tasks(infer_roles(tasks), role)
        for code in np.delete(format_classes(tasks, task, role), unlabeled_classes[task])
    }
    return CodingKnowledge(term_counts, labeled_codes)


def add_reasons(
    reasons: np.ndarray, violations: Iterable[tuple[np.ndarray, str | np.ndarray]]
) -> None:
    """Set each "" in `reasons`, of shape (reports, tasks), to the first reason that applies.

    A violation is a mask over rows or over cells, with one reason or a reason for each row.
    """
    for mask, reason in violations:
        if mask.any():
            is_new = mask.reshape(len(reasons), -1) & (reasons == "")
            np.copyto(reasons, np.asarray(reason, dtype=object).reshape(-1, 1), where=is_new)
