"""The changes to `skpath.icdo` since format 1."""

from skpath._persistence.declarations import Migration

MIGRATIONS: dict[str, Migration] = {}
