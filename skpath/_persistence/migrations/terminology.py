"""The changes to `skpath.terminology` since format 1, which has none of its classes."""

from skpath._persistence.declarations import Migration

MIGRATIONS: dict[str, Migration] = {}
