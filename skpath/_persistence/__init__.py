"""The model file."""

from skpath._persistence.model_file import load, save

__all__ = ["load", "save"]
