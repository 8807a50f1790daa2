import runpy
import subprocess
import sys

import numba
import pytest

import skpath

SOURCE = """
from skpath._utils import compile_kernel

@compile_kernel
def add_one(value):
    return value + 1
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    path = tmp_path / "kernel.py"
    path.write_text(SOURCE)
    return lambda: runpy.run_path(str(path), run_name=__name__)["add_one"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("size", [0, 40])
def test_truncated_cache_is_replaced(load_kernel, tmp_path, suffix, size):
    assert load_kernel()(1) == 2
    (path,) = tmp_path.glob(f"__pycache__/*.{suffix}")
    path.write_bytes(path.read_bytes()[:size])
    assert load_kernel()(2) == 3
    kernel = load_kernel()
    assert kernel(3) == 4
    assert kernel.stats.cache_hits


def test_kernel_runs_without_writable_cache_directory(load_kernel, tmp_path, monkeypatch):
    (tmp_path / "__pycache__").touch()  # a file: unlike permissions, it also stops root
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    kernel = load_kernel()
    assert kernel(1) == 2
    assert kernel.stats.cache_path is None


def test_reader_does_not_import_numba():
    script = "import sys, skpath; skpath.read_reports; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_kernel_of_another_release_is_recompiled(load_kernel, monkeypatch):
    assert load_kernel()(1) == 2
    monkeypatch.setattr(skpath, "__version__", "0.0.0")
    kernel = load_kernel()
    assert kernel(1) == 2
    assert not kernel.stats.cache_hits
