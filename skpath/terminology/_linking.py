"""Decide why each site is named, and which site and side belong to each diagnosis."""

from typing import NamedTuple

import numpy as np

from skpath.terminology._coding_rules import LYMPH_NODES
from skpath.terminology._flags import (
    SEGMENT_START,
    SEPARATING_WORD,
    Cue,
    Layout,
    Role,
    Word,
    has_flag,
)
from skpath.terminology._vocabulary import Tokens

RIGHT, LEFT = 1, 2
_MAX_ORIGIN_DISTANCE, _MAX_MODIFIER_DISTANCE, _MAX_SHORT_LABEL_LENGTH = 24, 5, 4
_FIELD_START = Layout.CLAUSE_START | Layout.COLON
_PHRASE_START = SEGMENT_START | Layout.COMMA | Layout.OPEN | SEPARATING_WORD | Word.METASTATIC


class Spans(NamedTuple):
    """Mentions that do not overlap, in text order, with the site that each names or implies."""

    first: np.ndarray
    last: np.ndarray
    sites: np.ndarray


class Links(NamedTuple):
    """For each diagnosis: its site or -1, the `Role` of that site, and a mask of sides.

    `labels` identifies the specimen label above it, and `label_sites` is that label's site.
    """

    sites: np.ndarray
    roles: np.ndarray
    sides: np.ndarray
    labels: np.ndarray
    label_sites: np.ndarray


class SiteLinker:
    """Token positions of one chunk of reports, arranged for searches by distance."""

    def __init__(self, tokens: Tokens) -> None:
        self._flags, self._rows = tokens.flags, tokens.rows
        self._positions: dict[int, np.ndarray] = {}
        self._marked = np.flatnonzero(tokens.flags & ~int(Layout.LOWER_CASE | Layout.UPPER_CASE))
        self._marked_flags = tokens.flags[self._marked]
        self._clauses = np.cumsum(has_flag(tokens.flags, Layout.CLAUSE_START)) - 1
        self._clause_starts = np.append(self._find_flag(Layout.CLAUSE_START), len(tokens.flags))
        self._clause_flags = np.bitwise_or.reduceat(tokens.flags, self._clause_starts[:-1])
        # A field is the part of a clause between two colons.
        self._fields = np.cumsum(has_flag(tokens.flags, _FIELD_START)) - 1
        self._field_flags = np.bitwise_or.reduceat(tokens.flags, self._find_flag(_FIELD_START))

    def get_sides(self, positions: np.ndarray) -> np.ndarray:
        """Return the mask of the sides that each position's field, or else its clause, names."""
        flags = self._field_flags[self._fields[positions]]
        has_side = has_flag(flags, Cue.RIGHT | Cue.LEFT)
        flags = np.where(has_side, flags, self._clause_flags[self._clauses[positions]])
        return RIGHT * has_flag(flags, Cue.RIGHT) + LEFT * has_flag(flags, Cue.LEFT)

    def has_in_field(self, positions: np.ndarray, mask: int) -> np.ndarray:
        """Return whether each position's field has a token with a bit of `mask`."""
        return has_flag(self._field_flags[self._fields[positions]], mask)

    def follows_in_segment(self, positions: np.ndarray, mask: int) -> np.ndarray:
        """Return whether a token with a bit of `mask` precedes each position, with no boundary."""
        segment_starts = self._find_previous(SEGMENT_START, positions)
        return self._find_previous(mask, positions - 1) >= segment_starts

    def find_roles(self, sites: Spans, in_specimen_section: np.ndarray) -> np.ndarray:
        """Return the `Role` of each site."""
        clauses = self._clauses[sites.first]
        start, end = self._clause_starts[clauses], self._clause_starts[clauses + 1]
        is_label = (
            in_specimen_section
            | self.has_in_field(sites.first, Word.PROCEDURE)
            | (self._find_next(Layout.COLON | Layout.DASH, sites.last + 1) < end)
            | (end - start <= _MAX_SHORT_LABEL_LENGTH)
        )
        is_label &= ~self.follows_in_segment(sites.first, SEPARATING_WORD & ~Word.BARRIER)
        spread = self._find_previous(Cue.SPREAD_BEFORE, sites.first - 1)
        is_spread = spread >= self._find_previous(SEGMENT_START, sites.first) - 1
        is_spread &= spread >= start
        margin = self._find_next(Cue.MARGIN, sites.last)
        is_spread |= (margin < self._find_next(_FIELD_START, sites.last + 1)) & (
            margin - sites.last <= _MAX_MODIFIER_DISTANCE
        )
        before = self._find_previous(Cue.ORIGIN_BEFORE, sites.first - 1)
        is_origin = (before >= start) & (before > spread)
        is_origin &= sites.first - before <= _MAX_MODIFIER_DISTANCE
        after = self._find_next(Cue.ORIGIN_AFTER, sites.last + 1)
        is_origin |= (after < self._find_next(SEGMENT_START, sites.last + 1)) & (
            after - sites.last <= 2
        )
        return np.select(
            [is_origin, is_spread, is_label], [Role.PRIMARY, Role.SPREAD, Role.SPECIMEN]
        )

    def link_diagnoses(
        self, diagnoses: Spans, heads: np.ndarray, sites: Spans, roles: np.ndarray
    ) -> Links:
        """Link each diagnosis to a stated origin, an implied site, or else its specimen."""
        # Index -1 selects a sentinel whose position and site are both -1.
        first, last, numbers = (np.append(column, -1) for column in sites)
        rows, clauses = self._rows[heads], self._clauses[heads]

        def find_site(mask: np.ndarray, positions: np.ndarray, forward: bool) -> np.ndarray:
            candidates = np.flatnonzero(mask)
            found = np.searchsorted(sites.first[candidates], positions, side="right")
            found = np.append(candidates, -1)[found if forward else found - 1]
            return np.where((found >= 0) & (self._rows[first[found]] == rows), found, -1)

        is_organ = (roles != Role.SPREAD) & (sites.sites != LYMPH_NODES)
        origin = find_site(roles == Role.PRIMARY, heads, forward=True)
        is_near = first[origin] - heads <= _MAX_ORIGIN_DISTANCE
        origin[~is_near | (self._clauses[first[origin]] > clauses + 1)] = -1
        modifier = find_site(is_organ, heads, forward=False)
        is_near = heads - last[modifier] <= _MAX_MODIFIER_DISTANCE
        modifier[~is_near | (self._find_previous(_PHRASE_START, heads) > first[modifier])] = -1
        following = find_site(roles != Role.SPREAD, heads, forward=True)
        is_near = first[following] - diagnoses.last <= _MAX_MODIFIER_DISTANCE
        following[~is_near | (self._find_next(SEGMENT_START, heads + 1) <= first[following])] = -1
        has_genitive = self._find_next(Word.GENITIVE, diagnoses.last + 1) == diagnoses.last + 1
        is_inside = first[following] <= diagnoses.last
        is_owner = (has_genitive | is_inside) & (numbers[following] != LYMPH_NODES)
        is_owner &= ~has_flag(self._flags[heads], Word.METASTATIC)

        is_label = roles >= Role.SPECIMEN
        is_label[is_label] = np.diff(self._fields[sites.first[is_label]], prepend=-1) > 0
        label = find_site(is_label, heads, forward=False)
        label[self._clauses[first[label]] < self._find_previous_label_clause(clauses)] = -1

        stated = np.select(
            [origin >= 0, modifier >= 0, is_owner], [origin, modifier, following], default=-1
        )
        is_implied = (stated < 0) & (diagnoses.sites >= 0)
        is_local = (numbers[following] == LYMPH_NODES) | (label < 0)
        location = np.where(is_local & (following >= 0), following, label)
        chosen = np.where(stated >= 0, stated, location)
        linked_sites = np.where(is_implied, diagnoses.sites, numbers[chosen])
        link_roles = np.select(
            [(stated >= 0) | is_implied, (chosen == label) & (label >= 0)],
            [Role.PRIMARY, Role.SPECIMEN],
        )
        sides = np.where((stated >= 0) & (stated != origin), self.get_sides(first[stated]), 0)
        uses_label = (sides == 0) & (label >= 0) & (numbers[label] == linked_sites)
        sides[uses_label] = self.get_sides(first[label[uses_label]])
        return Links(linked_sites, link_roles, sides, label, numbers[label])

    def _find_previous_label_clause(self, clauses: np.ndarray) -> np.ndarray:
        """Return the last clause with a procedure and a colon: it ends an earlier label's scope."""
        procedures = self._find_flag(Word.PROCEDURE)
        following = self._flags[np.minimum(procedures + 1, len(self._flags) - 1)]
        starts = self._clause_starts[self._clauses[procedures]]
        is_label = has_flag(following, Layout.COLON) & (procedures > starts + 1)
        labels = np.append(-1, self._clauses[procedures[is_label]])
        return labels[np.searchsorted(labels, clauses, side="right") - 1]

    def _find_flag(self, mask: int) -> np.ndarray:
        if mask not in self._positions:
            self._positions[mask] = self._marked[has_flag(self._marked_flags, mask)]
        return self._positions[mask]

    def _find_previous(self, mask: int, positions: np.ndarray) -> np.ndarray:
        """Return the last token at or before each position that has a bit of `mask`, or -1."""
        marked = self._find_flag(mask)
        return np.append(marked, -1)[np.searchsorted(marked, positions, side="right") - 1]

    def _find_next(self, mask: int, positions: np.ndarray) -> np.ndarray:
        """Return the first such token at or after each position, or the number of tokens."""
        marked = self._find_flag(mask)
        return np.append(marked, len(self._flags))[np.searchsorted(marked, positions)]
