"""The `skpath` command."""

import gc
import signal
import sys
import warnings
from collections.abc import Sequence

from skpath._cli.commands import app
from skpath._cli.messages import WarningPrinter, format_error, print_message
from skpath._cli.startup import run_and_exit

_INTERRUPTED_STATUS = 130


def main() -> None:
    """Run the command line, and exit. SIGTERM and SIGHUP unwind the stack as Ctrl-C does."""
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup ignores it.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    run_and_exit(lambda: run(sys.argv[1:]))


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status. Each warning or error is printed as one line."""
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = WarningPrinter()
        try:
            status = app(list(arguments) or ["--help"], prog_name="skpath", standalone_mode=False)
        except Exception as error:
            print_message(f"Error: {format_error(error)}")
            return getattr(error, "exit_code", 1)
        finally:
            gc.unfreeze()  # Undoes `suspend_garbage_collection`, for a caller that continues.
    if status == _INTERRUPTED_STATUS:
        print_message("Interrupted.")
    return status or 0
