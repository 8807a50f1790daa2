from types import SimpleNamespace

import pytest

import skpath
from skpath import datasets
from skpath._cli import coding, run, spool
from skpath.registry import TumorLinker
from tests._cli.helpers import TASKS, make_small_coder


def make_reports(tumor_count, **parameters):
    """Return a registry with one subsite for each site, which a small model can accept."""
    registry = datasets.make_registry(tumor_count, **parameters)
    return registry.assign(subsite=(registry["site"] + ".9").replace("C22.9", "C22.0"))


@pytest.fixture(scope="package")
def past():
    return make_reports(200, random_state=0)[["text", "tumor_id", "date", *TASKS]]


@pytest.fixture(scope="package")
def new():
    registry = make_reports(20, random_state=1)[["text", "tumor_id", "date", *TASKS]]
    return registry.sample(frac=1, random_state=0).reset_index(drop=True)


@pytest.fixture(scope="package")
def feed():
    """Reports with patients and report IDs, in date order. `tumor_id` is the truth."""
    registry = make_reports(12, random_state=2, patients=True, benign_probability=0)
    registry = registry.sort_values("date", kind="stable", ignore_index=True)
    columns = ["text", "patient_id", "tumor_id", "date", *TASKS]
    return registry[columns].assign(report_id=[f"R{row}" for row in registry.index])


@pytest.fixture(scope="package")
def coder(past):
    estimator = skpath.Pipeline([("link", TumorLinker()), *make_small_coder().steps])
    return skpath.AutoCoder(estimator, 0.6, confidence=0.8, random_state=0).fit(past, past[TASKS])


@pytest.fixture(scope="package")
def input_files(tmp_path_factory, coder, past, new):
    path = tmp_path_factory.mktemp("model") / "model"
    skpath.save(coder, path)
    tables = {"past.csv": past.head(100), "new.csv": new}
    contents = {name: table.to_csv(index=False).encode() for name, table in tables.items()}
    return contents | {"model": path.read_bytes()}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys, input_files):
    """Return a function that runs a command in a directory with a model and two tables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(vars(skpath), "make_coder", make_small_coder)
    for name, content in input_files.items():
        (tmp_path / name).write_bytes(content)

    def run_command(command, *arguments, status=0):
        actual_status = run([*command.split(), *arguments])
        out, err = capsys.readouterr()
        assert actual_status == status, out + err
        return SimpleNamespace(out=out, err=err)

    return run_command


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(spool, "CHUNK_BYTES", 40_000)
    monkeypatch.setattr(coding, "WRITE_BATCH_SIZE", 11)
