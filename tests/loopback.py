"""A loopback HTTP server that stands in for the publishers of downloaded files."""

import hashlib
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest


@contextmanager
def serve_files(paths):
    """Serve `paths`, which share a directory. Yield the SHA-256 of each file by URL."""
    handler = partial(SimpleHTTPRequestHandler, directory=paths[0].parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {
                f"{url}/{path.name}": hashlib.sha256(path.read_bytes()).hexdigest()
                for path in paths
            }
        finally:
            server.shutdown()
