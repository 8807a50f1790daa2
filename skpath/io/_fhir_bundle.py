"""Load untrusted FHIR JSON within fixed limits, and resolve its references."""

import json
import re
from functools import cached_property

import numpy as np

from skpath.exceptions import InputError
from skpath.io._records import MAX_DEPTH

MAX_REFERENCE_EXPANSION = 50

_NON_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


class Node:
    """A JSON object, whose accessors raise `InputError` on an element of the wrong type."""

    def __init__(self, elements: dict[str, object]) -> None:
        self.elements = elements

    def get_nodes(self, *path: str) -> list[Node]:
        """Return the objects at `path`, flattening arrays."""
        nodes = [self]
        for key in path:
            values = [node.elements.get(key) for node in nodes]
            items = [item for v in values for item in (v if isinstance(v, list) else [v])]
            nodes = [Node(item) for item in items if isinstance(item, dict)]
            if len(nodes) + items.count(None) < len(items):
                raise InputError(f"the element {key} is not a JSON object.")
        return nodes

    def get_text(self, *path: str, strict: bool = True) -> str:
        """Return the first primitive at `path` as trimmed text, or "" if there is none."""
        for node in self.get_nodes(*path[:-1]):
            value = node.elements.get(path[-1])
            if isinstance(value, str | bool):
                return str(value).strip()
            if strict and value is not None:
                raise InputError(f"the element {path[-1]} is not a JSON string.")
        return ""

    def get_keys(self, prefix: str) -> list[str]:
        """Return the element names that start with `prefix`."""
        return [key for key in self.elements if key.startswith(prefix)]


class Resource(Node):
    """A resource, with the resources that it can reference by URL and by ``#id``."""

    def __init__(
        self, node: Node, scope: dict[str, Resource], parent: Resource | None = None
    ) -> None:
        super().__init__(node.elements)
        self.scope = scope
        self.contained: dict[str, Resource] = parent.contained if parent else {}
        for child in self.get_nodes("contained"):
            self.contained[f"#{child.get_text('id')}"] = Resource(child, scope, self)

    @cached_property
    def size(self) -> int:
        """The length of the resource's JSON."""
        return len(json.dumps(self.elements))

    def resolve_reference(self, reference: str) -> Resource | None:
        """Return the target of `reference`, or None if it is not in the bundle."""
        url = reference.partition("/_history/")[0]
        relative_url = "/".join(url.split("/")[-2:])
        return self.contained.get(url) or self.scope.get(url) or self.scope.get(relative_url)


class Bundle:
    """The resources of a FHIR bundle and of the bundles in it, or one resource.

    Attributes
    ----------
    reports : list of Resource
        The DiagnosticReport resources, in file order.
    timestamp : str
        The time at which the bundle was assembled, or "".
    """

    def __init__(self, text: str) -> None:
        root = Node(_load_json(text))
        self.reports: list[Resource] = []
        self.timestamp = root.get_text("timestamp")
        self._remaining_size = MAX_REFERENCE_EXPANSION * len(text)
        self._index_resource(root, "", {})

    def _index_resource(self, node: Node, full_url: str, scope: dict[str, Resource]) -> None:
        resource = Resource(node, scope)
        resource_type = resource.get_text("resourceType")
        for url in filter(None, (full_url, f"{resource_type}/{resource.get_text('id')}")):
            scope[url] = resource
        if resource_type == "DiagnosticReport":
            self.reports.append(resource)
        elif resource_type == "Bundle":
            inner_scope: dict[str, Resource] = {}  # Sibling bundles may reuse IDs.
            for entry in resource.get_nodes("entry"):
                for child in entry.get_nodes("resource"):
                    self._index_resource(child, entry.get_text("fullUrl"), inner_scope)

    def resolve_all(self, resource: Resource, key: str) -> list[Resource]:
        """Return the resources that `resource` references in `key`, omitting absent ones."""
        return [target for target in self._resolve_references(resource, key) if target]

    def collect_observations(self, report: Resource) -> tuple[list[Resource], int]:
        """Return the results of `report` and their members, and the number that are absent."""
        stack = self._resolve_references(report, "result")[::-1]
        observations: dict[Resource, None] = {}
        missing_count = 0
        while stack:
            if (observation := stack.pop()) is None:
                missing_count += 1
            elif observation not in observations:
                observations[observation] = None
                stack += self._resolve_references(observation, "hasMember")[::-1]
        return list(observations), missing_count

    def _resolve_references(self, resource: Resource, key: str) -> list[Resource | None]:
        references = (item.get_text("reference") for item in resource.get_nodes(key))
        targets = [resource.resolve_reference(reference) for reference in references]
        self._remaining_size -= sum(target.size for target in targets if target)
        if self._remaining_size < 0:
            raise InputError(
                f"the bundle's references expand past the limit of {MAX_REFERENCE_EXPANSION} "
                "times its size."
            )
        return targets


def _load_json(text: str) -> dict[str, object]:
    brackets = np.frombuffer(_NON_BRACKETS.sub("", text).encode(), dtype=np.uint8)
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    if np.cumsum(steps, dtype=np.int32).max(initial=0) > MAX_DEPTH:
        raise InputError(f"the JSON exceeds the nesting limit of {MAX_DEPTH} levels.")
    try:
        root = json.loads(text, parse_float=str, parse_int=str, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: the JSON is malformed or truncated.") from None
    return root if isinstance(root, dict) else {}
