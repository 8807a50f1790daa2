"""The classes that a model file may contain, with one module for each subject.

Each module's `CLASSES` maps a class's name in files to its `ClassSchema`. Class names and keys do
not change once released: after renaming an attribute, write ``key=new_name``.
"""

from skpath._persistence.schema import (
    autocoding,
    core,
    icdo,
    neural_network,
    nn,
    registry,
    reranking,
    terminology,
    validation,
)

SUBJECTS = {
    "autocoding": autocoding.CLASSES,
    "core": core.CLASSES,
    "icdo": icdo.CLASSES,
    "neural_network": neural_network.CLASSES,
    "nn": nn.CLASSES,
    "registry": registry.CLASSES,
    "reranking": reranking.CLASSES,
    "terminology": terminology.CLASSES,
    "validation": validation.CLASSES,
}
CLASSES = {name: schema for classes in SUBJECTS.values() for name, schema in classes.items()}
CONVERTERS = {
    key: convert for schema in CLASSES.values() for key, convert in schema.get_converters().items()
}
"""The converters of all classes, for the parameters in a search's grid."""


def find_subject(cls: type) -> str:
    """Return the name of the module that declares `cls`, or that should."""
    package = cls.__module__.removeprefix("skpath.").partition(".")[0].lstrip("_")
    subject = "nn" if package == "backend" else package
    return subject if subject in SUBJECTS else "core"
