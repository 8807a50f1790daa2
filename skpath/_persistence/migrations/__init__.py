"""The conversion from format 1, with one module for each module of `schema`.

Each module's `MIGRATIONS` maps a class's name in format 1 to its `Migration`. A class that is newer
than format 1 needs none.
"""

from skpath._persistence.declarations import Migration, State
from skpath._persistence.migrations import (
    autocoding,
    core,
    icdo,
    neural_network,
    nn,
    registry,
    terminology,
    validation,
)

MIGRATIONS: dict[str, Migration] = {
    **autocoding.MIGRATIONS,
    **core.MIGRATIONS,
    **icdo.MIGRATIONS,
    **neural_network.MIGRATIONS,
    **nn.MIGRATIONS,
    **registry.MIGRATIONS,
    **terminology.MIGRATIONS,
    **validation.MIGRATIONS,
}
_SKLEARN_ATTRIBUTES = Migration(
    renamed={"_metadata_request": "metadata_requests", "_sklearn_output_config": "output_config"}
)


def migrate_object(class_name: str, state: State) -> tuple[str, State]:
    """Return the current class name and state of an object that was read from format 1."""
    migration = MIGRATIONS.get(class_name, Migration())
    state = migration.migrate_state(_SKLEARN_ATTRIBUTES.migrate_state(state))
    return migration.new_name or class_name, state
