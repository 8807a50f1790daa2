"""Fast paths for the modules of `skpath.nn`."""
