"""Is the evidence faithful? Delete each code's top five spans, and random spans of those lengths.

python benchmarks/evidence.py [DATA_DIRECTORY] [--models cnn svm coder] [--train-rows N]
"""

import time

import numpy as np
import pandas as pd
from common import TASKS, build_parser, read_dataset

import skpath
from skpath.inspection._spans import WordSpans

MODELS = {
    "cnn": lambda: skpath.CNNClassifier(random_state=0),
    "svm": lambda: skpath.SVMClassifier(),
    "coder": lambda: skpath.make_coder(context=None, random_state=0),
    "lstm": lambda: skpath.LSTMClassifier(random_state=0),
    "hisan": lambda: skpath.HiSANClassifier(random_state=0),
}
DRAW_COUNT = 3

Spans = list[tuple[int, int]]


def delete_spans(text: str, spans: Spans) -> str:
    """Replace each span with a space."""
    for start, end in sorted(spans, reverse=True):
        text = f"{text[:start]} {text[end:]}"
    return text


def sample_random_spans(text: str, spans: Spans, rng: np.random.Generator) -> Spans:
    """Return random disjoint spans with the same word counts as `spans`."""
    words = WordSpans.from_text(text)
    sizes = rng.permutation([((words.starts >= a) & (words.ends <= b)).sum() for a, b in spans])
    skipped = np.sort(rng.integers(len(words.starts) - sizes.sum() + 1, size=len(sizes)))
    first_words = skipped + np.cumsum(sizes) - sizes
    return [
        (words.starts[first], words.ends[first + size - 1])
        for first, size in zip(first_words, sizes, strict=True)
    ]


def measure_faithfulness(model: skpath.ReportClassifier, texts: list[str]) -> pd.DataFrame:
    """Return, by task, the mean drop in the predicted code's probability after each deletion."""
    start = time.perf_counter()
    evidence = skpath.explain(model, texts)
    rate = len(texts) / (time.perf_counter() - start)
    rng, records = np.random.default_rng(0), []
    for index, (task, probabilities) in enumerate(
        zip(TASKS, model.predict_proba(texts), strict=True)
    ):
        top: list[Spans] = [[] for _ in texts]
        for span in evidence[evidence["task"] == task].itertuples():
            top[span.row].append((span.start, span.end))
        draws = [
            [
                spans and sample_random_spans(text, spans, rng)
                for text, spans in zip(texts, top, strict=True)
            ]
            for _ in range(DRAW_COUNT)
        ]
        cells = np.arange(len(texts)), probabilities.argmax(axis=1)
        variants = (list(map(delete_spans, texts, spans, strict=True)) for spans in (top, *draws))
        drops = [
            (probabilities - model.predict_proba(variant)[index])[cells].mean()
            for variant in variants
        ]
        records.append((task, drops[0], np.mean(drops[1:]), drops[0] / np.mean(drops[1:]), rate))
    return pd.DataFrame(records, columns=["task", "top", "random", "ratio", "reports_per_second"])


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["cnn", "svm", "coder"])
    parser.add_argument(
        "--train-rows", type=int, help="fit on this many train rows, explain 300 others"
    )
    options = parser.parse_args()
    data = read_dataset(options.data)
    train, test = data[data["split"] == "train"], data[data["split"] == "test"]
    if options.train_rows:
        shuffled = train.sample(frac=1, random_state=0)
        train, test = shuffled[300:][: options.train_rows], shuffled[:300]
    for name in options.models:
        model = MODELS[name]().fit(train["text"], train[TASKS])
        skpath.explain(model, train["text"][:1])  # compile before timing
        results = measure_faithfulness(model, test["text"].tolist())
        print(f"\n{name}\n{results.to_string(index=False, float_format='%.4g')}", flush=True)


if __name__ == "__main__":
    main()
