"""The classes of `skpath.icdo`."""

from skpath._persistence.declarations import ClassSchema

CLASSES = {
    # Sub-estimators that were fitted in other processes hold equal copies of their code book.
    "CodeBook": ClassSchema("skpath.icdo:CodeBook", "terms site_groups", deduplicate=True),
}
