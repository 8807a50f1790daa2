import os
import signal
import stat
import subprocess
import sys

import pytest

from skpath._utils import atomic_write, write_atomically


@pytest.fixture(params=["unnamed", "named"])
def path(request, tmp_path, monkeypatch):
    """An existing file, on a system with and without unnamed temporary files."""
    if request.param == "named":
        monkeypatch.setattr(atomic_write, "_open_unnamed_file", lambda _: None)
    (tmp_path / "codes.csv").write_text("old")
    return tmp_path / "codes.csv"


def test_nested_write_is_private_and_atomic(path):
    with write_atomically(path) as outer:
        with write_atomically(outer) as inner:
            inner.write_text("new")
        assert path.read_text() == "old"
    assert path.read_text() == "new"
    assert list(path.parent.iterdir()) == [path]
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600


def test_failed_write_keeps_old_file(path):
    with pytest.raises(TypeError), write_atomically(path) as temporary_path:
        temporary_path.write_text(None)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux", reason="needs unnamed temporary files")
@pytest.mark.parametrize("signal_name", ["SIGHUP", "SIGKILL"])
def test_killed_process_leaves_no_file(tmp_path, signal_name):
    script = f"""
import signal, sys
from skpath._utils import write_atomically
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with write_atomically(sys.argv[1]) as path:
    path.write_text("report")
    signal.raise_signal(signal.{signal_name})
"""
    process = subprocess.run([sys.executable, "-c", script, tmp_path / "page.html"], check=False)
    assert process.returncode == -getattr(signal, signal_name)
    assert not list(tmp_path.iterdir())
