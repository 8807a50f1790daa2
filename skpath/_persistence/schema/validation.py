"""The classes of `skpath._validation`."""

from skpath._persistence.declarations import ClassSchema

CLASSES = {
    "Tasks": ClassSchema("skpath._validation:Tasks", "names classes layout"),
}
