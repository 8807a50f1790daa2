"""Time every public feature, on 1, 100 and 10,000 reports, short and long.

python benchmarks/features.py [DATA_DIRECTORY] [--icdo DIRECTORY] [--only TEXT] [--timeout SECONDS]

Long reports are TCGA's, of about 800 tokens; short ones are their first 300 characters. Every three
make a tumor, with the first one's labels, and two tumors a patient. Networks are fitted for one
epoch. A size whose extrapolated time exceeds --timeout is skipped and shown as "-".
"""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_models import TRANSFORMER_NAME
from common import build_parser, describe_hardware, measure_seconds, print_table, read_dataset
from feature_inputs import (
    CASE_SIZE,
    Workspace,
    build_cases,
    build_export,
    fit_one_epoch,
    prepare_command,
    prepare_python,
)
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import skpath
from skpath import CaseContextClassifier, icdo, metrics, plot, registry
from skpath.exceptions import SkpathWarning
from tests.neural_network.encoders import ConvEncoder

CLASS_COUNT, LABEL_COUNT = 547, 100_000
FORMATS = {
    **{"csv": "CSV", "parquet": "Parquet", "xlsx": "Excel", "hl7": "HL7", "xml": "NAACCR XML"},
    **{"json": "FHIR", "txt": "text files", "html": "HTML", "rtf": "RTF", "pdf": "PDF"},
}

type Job = Callable[[], object]
# A name, and a function that does the untimed setup and returns the job to time.
type Feature = tuple[str, Callable[[pd.DataFrame], Job]]
type FixedFeature = tuple[str, Callable[[], Job]]


def iter_estimator_features(
    name: str, build_model: Callable[[], BaseEstimator], train: pd.DataFrame, method: str
) -> Iterator[Feature]:
    get_fitted = cache(lambda: fit_one_epoch(build_model(), train))
    yield f"{name}: `fit`", lambda X: partial(fit_one_epoch, build_model(), X)
    yield f"{name}: `{method}`", lambda X: partial(getattr(get_fitted(), method), X)


def fit_crf(train: pd.DataFrame) -> CaseContextClassifier:
    model = CaseContextClassifier(skpath.CNNClassifier(max_epochs=1), crf=True, max_epochs=1)
    return model.fit(train, train["tumor_id"])  # each tumor is a class


def iter_model_features(workspace: Workspace) -> Iterator[Feature]:
    train, transformer = workspace.train, partial(skpath.TransformerClassifier, TRANSFORMER_NAME)
    names = ("NaiveBayes", "Logistic", "SVM", "LSTM", "HiSAN", "CNN")
    builders = {f"`{name}Classifier`": getattr(skpath, f"{name}Classifier") for name in names} | {
        "`TorchClassifier`": lambda: skpath.TorchClassifier(ConvEncoder),
        "`TransformerClassifier`, frozen": partial(transformer, fine_tune=False),
        "`TransformerClassifier`, fine-tuned": transformer,
        "`TermClassifier`": lambda: skpath.TermClassifier(workspace.code_book),
        "`ReportabilityClassifier`": lambda: skpath.ReportabilityClassifier(workspace.code_book),
        "A scikit-learn pipeline in an ensemble": lambda: skpath.EnsembleClassifier(
            [("pipeline", make_pipeline(TfidfVectorizer(), MultinomialNB()))]
        ),
        "`make_coder(context=None)`": lambda: skpath.make_coder(context=None),
        "`make_coder(book)`": lambda: skpath.make_coder(workspace.code_book),
    }
    for name, build_model in builders.items():
        yield from iter_estimator_features(name, build_model, train[:300], "predict")
    for name in ("ReportCleaner", "ReportVectorizer"):
        yield from iter_estimator_features(f"`{name}`", getattr(skpath, name), train, "transform")

    @cache
    def fit_context(context: str) -> BaseEstimator:
        encoder = FrozenEstimator(workspace.coder.estimator_)
        return fit_one_epoch(CaseContextClassifier(encoder, context), train)

    for context in ("mean", "concat", "attention", "gru"):
        name = f"The CNN with `{context}` context"
        yield name, lambda X, context=context: partial(fit_context(context).predict, X)
    get_crf = cache(partial(fit_crf, train))
    yield f"Attention with a CRF of {CLASS_COUNT} classes", lambda X: partial(get_crf().predict, X)
    load_coder = cache(lambda: skpath.load(workspace.model_path))
    yield "A loaded CNN: `predict`", lambda X: partial(load_coder().estimator_.predict, X)


def iter_coder_features(workspace: Workspace, name: str, attribute: str) -> Iterator[Feature]:
    get_coder, page = partial(getattr, workspace, attribute), workspace.create_path("page.html")
    yield f"`AutoCoder.triage`, {name}", lambda X: partial(get_coder().triage, X)
    yield f"`explain`, {name}", lambda X: partial(skpath.explain, get_coder(), X)
    write_page = skpath.write_review_page
    yield f"`write_review_page`, {name}", lambda X: partial(write_page, get_coder(), X, page)


def iter_registry_features(workspace: Workspace) -> Iterator[Feature]:
    get_matcher = cache(lambda: skpath.TermMatcher(workspace.code_book).fit())
    get_linker = cache(lambda: fit_one_epoch(registry.TumorLinker(), workspace.train))

    def prepare_consolidation(X: pd.DataFrame) -> Job:
        return partial(skpath.consolidate_tumors, X, workspace.coder.triage(X), build_export(X))

    def prepare_naaccr_xml(X: pd.DataFrame) -> Job:
        decisions = X.fillna({"laterality": "9", "grade": "9"})
        decisions = decisions.assign(reviewed_tasks="subsite; histology; laterality; grade")
        tumors = skpath.consolidate_tumors(X, workspace.coder.triage(X), decisions)
        return partial(skpath.write_naaccr_xml, tumors, workspace.create_path("tumors.xml"))

    def prepare_monitoring(X: pd.DataFrame) -> Job:
        return partial(registry.monitor_codes, workspace.write_codes(X), build_export(X))

    def prepare_reading(suffix: str, X: pd.DataFrame) -> Job:
        return partial(skpath.read_reports, workspace.write_reports(X, suffix))

    for suffix, name in FORMATS.items():
        yield f"`read_reports`, {name}", partial(prepare_reading, suffix)
    yield "`TermMatcher.find_mentions`", lambda X: partial(get_matcher().find_mentions, X)
    yield "`TumorLinker.fit`", lambda X: partial(fit_one_epoch, registry.TumorLinker(), X)
    yield (
        "`TumorLinker.transform`",
        lambda X: partial(get_linker().transform, X.drop(columns="tumor_id")),
    )
    yield "`consolidate_tumors`", prepare_consolidation
    yield "`write_naaccr_xml`", prepare_naaccr_xml
    yield "`monitor_codes`", prepare_monitoring


def iter_command_features(workspace: Workspace) -> Iterator[Feature]:
    codes, page = workspace.create_path("codes.csv"), workspace.create_path("page.html")

    def prepare_coding(model: str, suffix: str, extra: list[object], X: pd.DataFrame) -> Job:
        reports = workspace.write_reports(X, suffix)
        return prepare_command("code", getattr(workspace, model), reports, "-o", codes, *extra)

    def prepare_evaluation(X: pd.DataFrame) -> Job:
        return prepare_command("evaluate", workspace.model_path, workspace.write_reports(X))

    def prepare_followup(command: str, output_name: str, X: pd.DataFrame) -> Job:
        inputs = [workspace.model_path] * (command == "monitor") + [workspace.write_codes(X)]
        export, output = workspace.write_reports(build_export(X)), page.with_name(output_name)
        return prepare_command(command, *inputs, "--reviewed", export, "-o", output)

    for name, model, suffix in (
        ("a CNN, CSV", "model_path", "csv"),
        ("the default model, HL7", "default_model_path", "hl7"),
    ):
        for option, extra in (("", []), (" --review", ["--review", page])):
            yield f"`skpath code{option}`, {name}", partial(prepare_coding, model, suffix, extra)
    yield "`skpath evaluate`", prepare_evaluation
    yield "`skpath finalize`", partial(prepare_followup, "finalize", "tumors.xml")
    yield "`skpath monitor`", partial(prepare_followup, "monitor", "monitor.html")


def iter_scaling_features(workspace: Workspace) -> Iterator[Feature]:
    """Yield the features that are timed at each size."""
    yield from iter_model_features(workspace)
    yield from iter_coder_features(workspace, "a CNN", "coder")
    yield from iter_coder_features(workspace, "`make_coder(book)`", "default_coder")
    yield from iter_registry_features(workspace)
    yield from iter_command_features(workspace)


def prepare_plot(function: Callable[..., object], *arguments: object) -> Job:
    return lambda: function(*arguments, ax=Figure().subplots()).figure.draw_without_rendering()


def iter_fixed_features(workspace: Workspace) -> Iterator[FixedFeature]:
    """Yield the features that are timed once."""
    train, path = workspace.train, workspace.create_path("model.skpath")
    train_command = partial(prepare_command, "train", "-o", path)
    yield "`python -c 'import skpath'`", partial(prepare_python, "-c", "import skpath")
    yield "`skpath --help`", partial(prepare_command, "--help")
    yield "`skpath demo`", partial(prepare_command, "demo")
    yield (
        "`skpath train`, 100 long reports",
        lambda: train_command(workspace.write_reports(train[:100])),
    )
    yield "`skpath train`, a code book alone", lambda: train_command(*workspace.code_book_arguments)
    yield "`save`, an `AutoCoder` over a CNN", lambda: partial(skpath.save, workspace.coder, path)
    yield "`load`, an `AutoCoder` over a CNN", lambda: partial(skpath.load, workspace.model_path)
    name = f"`CaseContextClassifier.fit`, a CNN and a CRF of {CLASS_COUNT} classes"
    yield name, lambda: partial(fit_crf, train)
    search = skpath.GridSearchCV(skpath.CNNClassifier(), {"hierarchy_weight": [1e-4, 1e-2]}, cv=3)
    name = "`GridSearchCV.fit`, a CNN, two λ, three folds"
    yield name, lambda: partial(fit_one_epoch, search, train)

    y_true, noise = np.random.default_rng(0).zipf(1.3, (2, LABEL_COUNT)) % CLASS_COUNT
    y_pred, tumors = np.where(noise % 5, y_true, noise), np.arange(LABEL_COUNT) // CASE_SIZE
    spellings = np.char.add("m-", (8000 + y_true).astype(str))
    label_jobs = {
        "metrics.report": partial(metrics.report, y_true, y_pred),
        "metrics.per_code": partial(metrics.per_code, y_true, y_pred),
        "metrics.bootstrap_interval": partial(
            metrics.bootstrap_interval, y_true, y_pred, "macro_f1", tumors
        ),
        "metrics.compare": partial(metrics.compare, y_true, {"a": y_pred, "b": noise}, tumors),
        "metrics.mcnemar": partial(metrics.mcnemar, y_true, y_pred, noise, tumors),
        "icdo.normalize_codes": partial(icdo.normalize_codes, spellings, "histology"),
        "plot.confusions": prepare_plot(plot.confusions, y_true, y_pred),
        "plot.f1_by_frequency": prepare_plot(plot.f1_by_frequency, y_true, y_pred, noise),
    }
    for name, job in label_jobs.items():
        yield f"`{name}`, {LABEL_COUNT:,} labels", lambda job=job: job

    def prepare_embedding_map() -> Job:
        embeddings = workspace.coder.estimator_.transform(train)
        return prepare_plot(plot.embedding_map, embeddings, train["subsite"])

    yield "`plot.embedding_map`", prepare_embedding_map
    yield "`plot.coverage`", lambda: prepare_plot(plot.coverage, workspace.coder)


def time_sizes(
    prepare_job: Callable[[pd.DataFrame], Job], frames: list[pd.DataFrame], timeout: float
) -> Iterator[str]:
    """Yield the milliseconds on each of `frames`, which grow, or "-" if over `timeout` seconds."""
    durations: list[float] = []
    for X in frames:
        if len(durations) >= 2:
            slope = (durations[1] - durations[0]) / (len(frames[1]) - len(frames[0]))
            if slope * len(X) > timeout:
                yield "-"
                continue
        job = prepare_job(X)
        seconds = measure_seconds(job)
        # The first call may compile kernels, so a fast job, or the smallest, is timed again.
        if seconds < 0.5 or not durations:
            seconds = measure_seconds(job, 3 if seconds < 0.5 else 1)
        durations.append(seconds)
        yield f"{1000 * seconds:,.0f}"


def main() -> None:
    parser = build_parser(__doc__, code_book=True)
    parser.add_argument("--only", default="", help="time the features whose names contain this")
    parser.add_argument("--timeout", type=float, default=60)
    parser.add_argument("--sizes", nargs="+", type=int, default=[1, 100, 10_000])
    parser.add_argument("--train-size", type=int, default=CASE_SIZE * CLASS_COUNT)
    options = parser.parse_args()
    warnings.simplefilter("ignore", SkpathWarning)  # about fits on very few reports
    data = read_dataset(options.data).sample(frac=1, random_state=0)
    unseen = data[options.train_size :]  # `skpath evaluate` rejects training reports
    inputs = {
        name: [build_cases(unseen, size, max_length) for size in sorted(options.sizes)]
        for name, max_length in {"short": 300, "long": None}.items()
    }

    def time_feature(name: str, prepare_job: Callable[[pd.DataFrame], Job]) -> list[str]:
        cells = (time_sizes(prepare_job, frames, options.timeout) for frames in inputs.values())
        return [name, *(cell for group in cells for cell in group)]

    print(describe_hardware())
    with tempfile.TemporaryDirectory() as directory:
        workspace = Workspace(build_cases(data, options.train_size), options.icdo, Path(directory))
        features = [item for item in iter_scaling_features(workspace) if options.only in item[0]]
        print_table(
            ["Milliseconds", *(f"{len(X):,} {name}" for name in inputs for X in inputs[name])],
            (time_feature(*feature) for feature in features),
        )
        jobs = [item for item in iter_fixed_features(workspace) if options.only in item[0]]
        rows = ([name, f"{1000 * measure_seconds(prepare()):,.0f}"] for name, prepare in jobs)
        print_table(["Job", "Milliseconds"], rows)


if __name__ == "__main__":
    main()
