"""The changes to `skpath._validation` since format 1."""

from skpath._persistence.declarations import Migration

MIGRATIONS: dict[str, Migration] = {}
