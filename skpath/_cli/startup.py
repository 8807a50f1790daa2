"""Shorten the start and the exit of a command."""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def suspend_garbage_collection() -> Iterator[None]:
    """Run a block that imports large libraries, and exempt its objects from later collections.

    Those objects live as long as the process, so each collection would traverse them in vain.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def run_and_exit(run: Callable[[], int]) -> None:
    """Exit with the status of `run`, without destroying the libraries' objects one by one."""
    status = 1

    # Registered first, so it runs after every handler that `run` registers.
    @atexit.register
    def skip_teardown() -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    status = run()
    sys.exit(status)
