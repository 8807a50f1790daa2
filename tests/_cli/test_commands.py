import re
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import skpath
from skpath._cli import spool
from skpath.exceptions import InputError
from tests._cli.helpers import SECRET, make_raising, read_files


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "skpath", "train", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--code-book" in result.stdout
    assert not re.search(r"\| +(numpy|pandas|sklearn|torch|rich)$", result.stderr, re.MULTILINE)


def test_version_and_default_help(cli):
    assert cli("--version").out == f"skpath {skpath.__version__}\n"
    assert "finalize" in cli("").out


def test_demo_prints_four_models(cli):
    out = cli("demo --tumors 20").out
    assert len(re.findall(r"^(SVM|CNN).*%$", out, re.MULTILINE)) == 4
    assert "only show that the code runs" in out


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train absent.csv -o model", "no such file"),
        ("train past.csv -o absent/model", "a directory that exists"),
        ("train past.csv -o .", "a directory that exists"),
        ("train past.csv -o link.csv", "would replace past.csv"),
        ("train past.csv -o new.csv", "is not a model"),
        ("train past.csv -o new.csv --code-book new.csv", "would replace new.csv"),
        ("train past.csv -o model --code-book absent.csv", "absent.csv"),
        ("train past.csv -o model --code-book new.csv --fetch-code-book", "not both"),
        ("train -o model --code-book new.csv --code-book-encoding x", "--code-book-encoding"),
        ("train -o model", "nothing to learn"),
        ("train past.csv -o model --target-accuracy 97", "--target-accuracy must be"),
        ("train past.csv -o model --confidence nan", "--confidence must be"),
        ("train past.csv -o model --device gpu", "--device must be"),
        ("train past.csv -o model --encoding x", "--encoding"),
        ("train past.csv -o model --task stage", "--task names 'stage'"),
        ("train past.csv -o model --task tumor_id", "is an input"),
        ("train past.csv -o model --column text", "THEIRS=OURS"),
        ("train past.csv -o model --column Lab=source", "--column maps 'Lab'"),
        ("train past.csv -o model --column date=a --column date=b", "two names"),
        ("train past.csv -o model --date-format dd/mm", "--date-format must be"),
        ("train past.csv -o model --reviewed new.csv", "not an export"),
        ("train odd.csv -o model", '"text" with --column'),
        ("train odd.csv -o model --column Report=text", "no codes to learn"),
        ("train odd.csv -o model --column Report=text --task grade", "no label in any row"),
        ("train odd.csv -o model --column Report=text --column Day=date", "pass --date-format,"),
        ("train header.csv -o model", "no reports"),
        ("code model new.csv -o new.csv", "would replace new.csv"),
        ("code model new.csv -o past.csv", "is not a file of codes"),
        ("code model new.csv -o a.csv --review report.html", "is not a review page"),
        ("code model inbox -o inbox/codes.csv", "inside inbox"),
        ("code model inbox -o a.csv --review inbox/../inbox/a.html", "inside inbox"),
        ("code model new.csv -o codes.pdf", "ends in .csv"),
        ("code model new.csv -o a.csv --review past.csv", "ends in .html"),
        ("code model new.csv -o a.csv --review absent/page.html", "a directory that exists"),
        ("code model new.csv -o a.csv --keep text", "never holds"),
        ("code model new.csv -o a.csv --keep subsite", "old_subsite"),
        ("code model new.csv -o a.csv --target-accuracy 1", "--target-accuracy must be"),
        ("code model new.csv -o a.csv --audit-fraction 2", "--audit-fraction must be"),
        ("code model new.csv -o a.csv --device cuda:99", "--device is 'cuda:99'"),
        ("code model new.csv -o a.csv --date-format %d/%m/%Y", "--date-format '%d/%m/%Y'"),
        ("code model quote.csv -o a.csv --review a.html", "line 3"),
        ("code new.csv model -o a.csv", "not a skpath model"),
        ("code plain new.csv -o a.csv", "no fitted AutoCoder"),
        ("evaluate model odd.csv --column Report=text", "no codes for any"),
        ("evaluate model past.csv", "was fitted on"),
        ("finalize new.csv -o a.csv", "not a file of codes"),
        ("finalize new.csv -o past.csv", "is not a result"),
        ("finalize new.csv -o reports.xml", "is not a result"),
        ("monitor model new.csv -o a.html", "CODES has new.csv"),
        ("monitor model new.csv -o report.html", "is not a monitoring page"),
    ],
)
def test_invalid_input_prints_one_line_and_changes_no_file(cli, monkeypatch, command, cause):
    monkeypatch.setattr(skpath.AutoCoder, "fit", make_raising(AssertionError("training started")))
    Path("inbox").mkdir()
    contents = {
        "odd.csv": f"Report,Day,grade\n{SECRET},01/05/2021,\n",
        "quote.csv": f'text,tumor_id\ncolon,1\n"{SECRET},2\n',
        "header.csv": "text,subsite\n",
        "report.html": f"<html>{SECRET}</html>",
        "reports.xml": '<NaaccrData xmlns="http://naaccr.org/naaccrxml"/>',
    }
    for name, content in contents.items():
        Path(name).write_text(content)
    Path("link.csv").symlink_to("past.csv")
    skpath.save(skpath.SVMClassifier(), "plain")
    before = read_files()
    (line,) = cli(command, status=1).err.splitlines()
    assert cause in line
    assert SECRET not in line
    assert read_files() == before


@pytest.mark.parametrize(
    "command",
    ["train past.csv", "trian", "demo --seed -1", "code model new.csv -o a.csv --reviewed a.html"],
)
def test_usage_error_prints_one_line(cli, command):
    assert re.fullmatch(r"Error: .* See --help\.\n", cli(command, status=2).err)


@pytest.mark.parametrize("error", [ValueError(SECRET), KeyError(SECRET)])
def test_foreign_error_is_withheld(cli, monkeypatch, error):
    monkeypatch.setattr(skpath.AutoCoder, "triage", make_raising(error))
    (line,) = cli("evaluate model new.csv", status=1).err.splitlines()
    assert f"Unexpected {type(error).__name__} at triage.py" in line
    assert SECRET not in line


def test_foreign_warning_is_withheld(cli, monkeypatch):
    def warn_and_raise(*arguments):
        warnings.warn(SECRET, stacklevel=1)
        raise InputError("{parameter} and confidence=1", parameter="confidence")

    monkeypatch.setattr(skpath.AutoCoder, "triage", warn_and_raise)
    warning, error = cli("code model new.csv -o a.csv", status=1).err.splitlines()
    assert "UserWarning" in warning
    assert SECRET not in warning
    assert error == "Error: --confidence and confidence=1"


def test_gpu_out_of_memory_names_device_option(cli, monkeypatch):
    import torch

    from skpath._backend import isolate_torch

    def exhaust_memory(*arguments):
        with isolate_torch():
            raise torch.OutOfMemoryError("CUDA out of memory")

    monkeypatch.setattr(skpath.AutoCoder, "triage", exhaust_memory)
    err = cli("code model new.csv -o a.csv", status=1).err
    assert re.fullmatch(r"Error: The GPU ran out of memory.* --device to \"cpu\"\.\n", err)


@pytest.mark.parametrize("command", ["train past.csv -o model", "code model new.csv -o a.csv"])
def test_keyboard_interrupt_keeps_existing_files(cli, monkeypatch, command):
    monkeypatch.setattr(skpath.AutoCoder, "fit", make_raising(KeyboardInterrupt))
    monkeypatch.setattr(spool.Spool, "iter_chunks", make_raising(KeyboardInterrupt))
    before = read_files()
    assert cli(command, status=130).err.endswith("Interrupted.\n")
    assert read_files() == before


# The signal arrives when the page and the spooled texts are on disk, and the codes are not.
SIGNAL_SCRIPT = """
import os, signal, sys
from skpath._cli import coding, main, spool
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
spool.CHUNK_BYTES, number = 20_000, int(sys.argv.pop())
coding.write_table = lambda *_: os.kill(os.getpid(), number)
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without names")
@pytest.mark.parametrize(("name", "status"), [("SIGHUP", 130), ("SIGKILL", -9)])
def test_signal_during_review_leaves_no_file(cli, monkeypatch, tmp_path, name, status):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    before = read_files()
    arguments = f"code model new.csv -o a.csv --review a.html {getattr(signal, name):d}".split()
    result = subprocess.run([sys.executable, "-c", SIGNAL_SCRIPT, *arguments], capture_output=True)
    assert (result.returncode, b"Traceback" in result.stderr) == (status, False)
    assert read_files() == before
