"""The evidence for a predicted code."""

from skpath.inspection._explain import explain

__all__ = ["explain"]
