"""Speed compared with FrESCO 0.2.7 and other peers, in one run, at equal sizes and threads.

pip install --no-deps nci-fresco==0.2.7
python benchmarks/speed.py [DATA_DIRECTORY] [--parts cnn hisan lstm svm context] [--device cuda]

skpath goes through fit and predict on raw text. The neural peers receive token IDs, truncated at
3,000, and are timed on a few batches after a warm-up, since an epoch would take many minutes.
A shared machine's speed drifts, so each row is that of the median ratio in --rounds rounds.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from common import (
    TASKS,
    build_parser,
    describe_hardware,
    measure_seconds,
    print_table,
    read_dataset,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC
from torch import Tensor, nn

import skpath
from skpath._text import learn_vocabulary
from skpath._validation import check_reports, encode_labels

BATCH_SIZE, MAX_LENGTH, EMBEDDING_DIM = 64, 3000, 300
Result = tuple[str, float, float]  # what was timed, skpath's reports per second, the peer's


class Benchmark:
    """The train rows of TCGA, as text for skpath and as padded token IDs for the peers."""

    def __init__(self, data: pd.DataFrame, device: str) -> None:
        self.data, self.device = data.sample(frac=1, random_state=0), device
        tokens = learn_vocabulary(check_reports(self.data["text"]), 3).tokens
        self.ids = torch.zeros(len(data), MAX_LENGTH, dtype=torch.int64)
        for row, words in zip(self.ids, np.split(tokens.ids, tokens.offsets[1:-1]), strict=True):
            row[: len(words)] = torch.from_numpy(words[:MAX_LENGTH])
        tasks, labels = encode_labels(self.data[TASKS], len(data))
        self.labels, self.sizes = (
            torch.from_numpy(labels),
            dict(zip(TASKS, tasks.sizes, strict=True)),
        )
        self.vectors = np.random.default_rng(0).standard_normal((len(tokens.words), EMBEDDING_DIM))
        self.scale = 1 if device == "cpu" else 20  # of the samples that slow models are timed on

    def measure_skpath(
        self, model: Any, epochs: int, size: int | None = None
    ) -> tuple[float, float]:
        """Return reports per second through `fit` (times its epochs) and through `predict`."""
        data = self.data[: size and size * self.scale]
        model.set_params(device=self.device, batch_size=BATCH_SIZE, verbose=False, random_state=0)
        model.set_params(max_epochs=1).fit(data["text"][:32], data[TASKS][:32]).predict(["warm"])
        model.set_params(max_epochs=epochs)
        fit = measure_seconds(lambda: model.fit(data["text"], data[TASKS]))
        predict = measure_seconds(lambda: model.predict(data["text"]), 3)
        return epochs * len(data) / fit, len(data) / predict

    def measure_peer(self, module: nn.Module, batches: list[Tensor]) -> tuple[float, float]:
        """Return reports per second in training and in prediction."""
        optimizer = torch.optim.Adam(module.to(self.device).parameters())

        def train_step(rows: Tensor) -> None:
            logits, labels = module.train()(self.ids[rows].to(self.device)), self.labels[rows]
            optimizer.zero_grad()
            sum(
                nn.functional.cross_entropy(logits[task], column, ignore_index=-1, reduction="sum")
                for task, column in zip(TASKS, labels.T.to(self.device), strict=True)
            ).backward()
            optimizer.step()

        @torch.no_grad()
        def predict_step(rows: Tensor) -> None:
            for logits in module.eval()(self.ids[rows].to(self.device)).values():
                logits.argmax(dim=1).cpu()

        def measure_rate(step: Callable[[Tensor], None]) -> float:
            for rows in batches if self.device == "cuda" else [batches[0][:4]]:
                step(rows)
            return sum(map(len, batches)) / measure_seconds(
                lambda: [step(rows) for rows in batches]
            )

        return measure_rate(train_step), measure_rate(predict_step)

    def get_random_batches(self, count: int, size: int = BATCH_SIZE) -> list[Tensor]:
        return list(torch.arange(count * self.scale * size).split(size))

    def get_sorted_batches(self, count: int) -> list[Tensor]:
        """Return batches of 16 reports of similar length, evenly spaced over all lengths."""
        batches = (self.ids > 0).sum(dim=1).argsort().split(16)
        count = min(count * self.scale, len(batches))
        return [batches[int((index + 0.5) * len(batches) / count)] for index in range(count)]


class PaddedLSTM(nn.Module):
    """The baseline: pad a batch to its longest report, and mask the maximum."""

    def __init__(self, word_count: int, sizes: dict[str, int]) -> None:
        super().__init__()
        self.words = nn.Embedding(word_count, EMBEDDING_DIM)
        self.lstm = nn.LSTM(EMBEDDING_DIM, 512, batch_first=True, bidirectional=True)
        self.heads = nn.ModuleDict({task: nn.Linear(1024, size) for task, size in sizes.items()})

    def forward(self, ids: Tensor) -> dict[str, Tensor]:
        ids = ids[:, : int((ids > 0).sum(dim=1).max())]
        states = self.lstm(self.words(ids))[0].masked_fill(ids[..., None] == 0, -torch.inf)
        pooled = states.max(dim=1).values
        return {task: head(pooled) for task, head in self.heads.items()}


def iter_results(
    name: str, ours: tuple[float, float], peer: tuple[float, float]
) -> Iterator[Result]:
    yield name.format("training"), ours[0], peer[0]
    yield name.format("prediction"), ours[1], peer[1]


def compare_cnn(benchmark: Benchmark) -> Iterator[Result]:
    from fresco.models.mtcnn import MTCNN

    model = skpath.CNNClassifier(filter_sizes=(3, 4, 5), n_filters=300, embedding_dim=EMBEDDING_DIM)
    ours = benchmark.measure_skpath(model, epochs=6)
    peer = MTCNN(benchmark.vectors.copy(), benchmark.sizes, bag_of_embeddings=False)
    default_rates = benchmark.measure_peer(peer, benchmark.get_random_batches(3))
    yield from iter_results("CNN {}, FrESCO as it ships", ours, default_rates)
    yield from iter_results(
        "CNN {}, FrESCO on length-sorted batches",
        ours,
        benchmark.measure_peer(peer, benchmark.get_sorted_batches(16)),
    )
    if benchmark.device == "cpu":
        float32_rates = benchmark.measure_skpath(model.set_params(mixed_precision=False), epochs=3)
        yield (
            "CNN training with `mixed_precision=False`, FrESCO as it ships",
            float32_rates[0],
            default_rates[0],
        )


def compare_hisan(benchmark: Benchmark) -> Iterator[Result]:
    from fresco.models.mthisan import MTHiSAN

    ours = benchmark.measure_skpath(
        skpath.HiSANClassifier(attention_dim=400, embedding_dim=EMBEDDING_DIM), 1, 1024
    )
    peer = MTHiSAN(benchmark.vectors.copy(), benchmark.sizes, 15, 200)
    yield from iter_results(
        "HiSAN {}, FrESCO as it ships",
        ours,
        benchmark.measure_peer(peer, benchmark.get_random_batches(3)),
    )


def compare_lstm(benchmark: Benchmark) -> Iterator[Result]:
    model = skpath.LSTMClassifier(hidden_size=512, embedding_dim=EMBEDDING_DIM)
    # An epoch has at least 16 steps, so 256 reports make batches of 16.
    size = min(BATCH_SIZE, 16 * benchmark.scale)
    peer = benchmark.measure_peer(
        PaddedLSTM(len(benchmark.vectors), benchmark.sizes), benchmark.get_random_batches(3, size)
    )
    yield from iter_results(
        "LSTM {}, padded `torch.nn.LSTM`", benchmark.measure_skpath(model, 1, 256), peer
    )


def compare_svm(benchmark: Benchmark) -> Iterator[Result]:
    texts, y = benchmark.data["text"], benchmark.data[TASKS]
    ours = skpath.SVMClassifier().fit(texts[:200], y[:200])
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=3, max_features=100_000, sublinear_tf=True)
    models = {task: LinearSVC(C=ours.C, class_weight="balanced") for task in TASKS}

    def fit_peer() -> None:
        features = words.fit_transform(texts)
        for task, model in models.items():
            model.fit(features[y[task].notna().to_numpy()], y[task].dropna())

    def predict_peer() -> None:
        features = words.transform(texts)
        for model in models.values():
            model.predict(features)

    times = [
        (
            measure_seconds(lambda: ours.fit(texts, y)),
            measure_seconds(lambda: ours.predict(texts), 3),
        ),
        (measure_seconds(fit_peer), measure_seconds(predict_peer)),
    ]
    rates = [(len(texts) / first, len(texts) / second) for first, second in times]
    yield from iter_results("SVM {}, `TfidfVectorizer` and `LinearSVC`", *rates)


def compare_context(benchmark: Benchmark) -> Iterator[Result]:
    """Time whole reports, in simulated cases of three that share the first one's labels."""
    tumors = np.arange(len(benchmark.data)) // 3
    X, y = benchmark.data[["text"]].assign(tumor_id=tumors), benchmark.data[TASKS].iloc[3 * tumors]
    params = {"max_epochs": 1, "device": benchmark.device, "verbose": False}
    encoder = skpath.CNNClassifier(filter_sizes=(3, 4, 5), embedding_dim=EMBEDDING_DIM, **params)
    model = skpath.CaseContextClassifier(encoder, **params).fit(X, y)
    times = np.median(
        [
            [measure_seconds(lambda m=m: m.predict(X)) for m in (model, model.encoder_)]
            for _ in range(7)
        ],
        axis=0,
    )
    yield "CNN prediction with attention context, the CNN alone", *(len(X) / times)


PARTS = {
    "cnn": compare_cnn,
    "hisan": compare_hisan,
    "lstm": compare_lstm,
    "svm": compare_svm,
    "context": compare_context,
}


def iter_median_results(rounds: list[list[Result]]) -> Iterator[Result]:
    for results in zip(*rounds, strict=True):
        yield sorted(results, key=lambda result: result[1] / result[2])[(len(results) - 1) // 2]


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    data = read_dataset(options.data)
    benchmark = Benchmark(data[data["split"] == "train"], options.device)
    print(describe_hardware(options.device))
    results = (
        result
        for part in options.parts
        for result in iter_median_results(
            [list(PARTS[part](benchmark)) for _ in range(options.rounds)]
        )
    )
    print_table(
        ["Job, peer", "skpath, reports/s", "Peer, reports/s", "Ratio"],
        (
            [name, f"{ours:,.0f}", f"{peer:,.1f}", f"{ours / peer:.3g}"]
            for name, ours, peer in results
        ),
    )


if __name__ == "__main__":
    main()
