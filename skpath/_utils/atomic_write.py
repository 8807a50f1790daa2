"""Write a file so that a failure neither damages the existing one nor leaves a partial one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skpath.exceptions import InputError

_DESCRIPTOR_DIRECTORY = Path("/proc/self/fd")
_OWNER_ONLY = 0o600

# The paths that open `write_atomically` blocks have yielded.
_pending_paths: set[Path] = set()


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield the path of a temporary file that replaces `path` when the block succeeds.

    Only its owner can read the file. On Linux it has no name until it is complete, so nothing of
    it outlives a killed process. The yielded path has no meaningful name or suffix: open it, and
    do not rename it. It may be passed to `write_atomically` again.
    """
    if Path(path) in _pending_paths:
        yield Path(path)
        return
    target = Path(path).expanduser().resolve()  # Write through a symbolic link, as open() does.
    if (target.exists() and not target.is_file()) or not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: name a file in a directory that exists.")
    hidden_path = target.with_name(f".skpath-{secrets.token_hex(8)}")
    descriptor = _open_unnamed_file(target.parent)
    if descriptor is None:
        hidden_path.touch(_OWNER_ONLY, exist_ok=False)
    temporary_path = hidden_path if descriptor is None else _DESCRIPTOR_DIRECTORY / str(descriptor)
    _pending_paths.add(temporary_path)
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        if descriptor is not None:
            # A link cannot replace a file, so the complete file has the hidden name for an instant.
            os.link(temporary_path, hidden_path, follow_symlinks=True)
        hidden_path.replace(target)
    finally:
        _pending_paths.discard(temporary_path)
        hidden_path.unlink(missing_ok=True)
        if descriptor is not None:
            os.close(descriptor)


def _open_unnamed_file(directory: Path) -> int | None:
    """Return the descriptor of a new unnamed file, or None where the system has no such files."""
    if not (hasattr(os, "O_TMPFILE") and _DESCRIPTOR_DIRECTORY.is_dir()):
        return None
    try:
        return os.open(directory, os.O_TMPFILE | os.O_RDWR, _OWNER_ONLY)
    except OSError:
        return None
