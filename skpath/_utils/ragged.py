"""Segments of different lengths in one array: segment s is items[offsets[s]:offsets[s + 1]]."""

import numpy as np


def compute_offsets(lengths: np.ndarray) -> np.ndarray:
    """Convert segment lengths to offsets."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def select_segments(offsets: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the item indices of the segments at `indices`, and their new offsets."""
    starts = offsets[indices]
    lengths = offsets[indices + 1] - starts
    new_offsets = compute_offsets(lengths)
    return np.repeat(starts - new_offsets[:-1], lengths) + np.arange(new_offsets[-1]), new_offsets


def split_by_size(sizes: np.ndarray, max_size: int) -> list[slice]:
    """Split items into consecutive slices whose total size is at most `max_size` plus one item."""
    bounds = (np.flatnonzero(np.diff(np.cumsum(sizes) // max_size)) + 1).tolist()
    return [slice(*ends) for ends in zip([0, *bounds], [*bounds, len(sizes)], strict=True)]


def compute_segment_ids(offsets: np.ndarray) -> np.ndarray:
    """Return the index of each item's segment."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
