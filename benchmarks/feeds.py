"""Time `ReportReader` on HL7 messages against python-hl7 and hl7apy, and check the codes.

The messages are TCGA's reports, repeated under new numbers. Each reader runs in its own process,
reads the file, and decodes the text of every message. Times are CPU seconds, without imports.
The peers need ``pip install hl7 hl7apy``.
"""

import itertools
import multiprocessing
import re
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from skpath.io import ReportReader, read_reports

ESCAPES = str.maketrans(
    {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\", "\r": "\\X0D\\"}
)
LAYOUTS = {"one OBX per report": "\\.br\\", "one OBX per line": "\n"}


def write_messages(texts: Iterable[str], path: Path, line_break: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for index, text in enumerate(texts):
            file.write(
                f"MSH|^~\\&|LIS|LAB^05D1^CLIA|||202401050900||ORU^R01^ORU_R01|{index}|P|2.5.1\r"
                f"PID|1||111223333^^^^SS~P{index}^^^^MR||Doe^Jane||19570706|F\r"
                f"OBR|1||S{index}|11529-5^Pathology^LN|||20240102{'|' * 15}20240104|||F\r"
            )
            values = text.translate(ESCAPES).replace("\n", line_break).split("\n")
            for number, value in enumerate(values, 1):
                file.write(f"OBX|{number}|FT|33746-9^Findings^LN||{value}||||||F\r")


def split_messages(path: Path) -> list[str]:
    return re.split(r"\r(?=MSH\|)", path.read_text(encoding="utf-8", newline="").rstrip("\r"))


def iter_skpath_texts(path: Path) -> Iterator[str]:
    with ReportReader(path) as reader:
        for batch in reader.iter_batches():
            yield from batch["text"].tolist()


def iter_python_hl7_texts(path: Path) -> Iterator[str]:
    import hl7

    for message in map(hl7.parse, split_messages(path)):
        yield "\n".join(message.unescape(str(obx[5])) for obx in message.segments("OBX"))


def iter_hl7apy_texts(path: Path) -> Iterator[str]:
    from hl7apy.parser import parse_message

    for content in split_messages(path):
        yield "\n".join(obx.obx_5.value for obx in parse_message(content, find_groups=False).obx)


READERS = {
    "skpath": iter_skpath_texts,
    "python-hl7": iter_python_hl7_texts,
    "hl7apy": iter_hl7apy_texts,
}


def get_peak_megabytes() -> float:
    """Return this process's peak RSS. ``ru_maxrss`` would include its parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def measure_reader(name: str, warm_up_path: Path, path: Path) -> tuple[int, float, float]:
    """Return the message count, the CPU seconds and the growth of the peak RSS in MB."""
    list(READERS[name](warm_up_path))
    baseline, start = get_peak_megabytes(), time.process_time()
    message_count = sum(1 for _ in READERS[name](path))
    return message_count, time.process_time() - start, get_peak_megabytes() - baseline


def iter_timing_rows(
    texts: list[str], runs: list[tuple[str, int]], directory: Path
) -> Iterator[list[str]]:
    context = multiprocessing.get_context("spawn")
    warm_up_path, path = directory / "warm-up.hl7", directory / "feed.hl7"
    for (layout, line_break), (name, count) in itertools.product(LAYOUTS.items(), runs):
        write_messages(texts[:2], warm_up_path, line_break)
        # A fixed stride gives a small run the same mix of reports as a large one.
        sample = (texts[index * 1009 % len(texts)] for index in range(count))
        write_messages(sample, path, line_break)
        with ProcessPoolExecutor(1, context) as pool:
            read_count, seconds, megabytes = pool.submit(
                measure_reader, name, warm_up_path, path
            ).result()
        if read_count != count:
            raise SystemExit(f"{name} read {read_count} of {count} messages.")
        figures = (count, path.stat().st_size / 1e6, count / seconds, megabytes)
        yield [layout, name, *(f"{figure:,.0f}" for figure in figures)]


def iter_agreement_rows(tcga: pd.DataFrame, directory: Path) -> Iterator[list[str]]:
    from skpath import SVMClassifier

    train, texts = tcga[tcga["split"] == "train"], tcga["text"]
    model = SVMClassifier().fit(train["text"], train[["subsite", "histology"]])
    texts.to_csv(directory / "tcga.csv", index=False)
    expected = pd.DataFrame(model.predict(read_reports(directory / "tcga.csv")))
    for layout, line_break in LAYOUTS.items():
        write_messages(texts, directory / "tcga.hl7", line_break)
        reports = read_reports(directory / "tcga.hl7")
        same_codes = (pd.DataFrame(model.predict(reports)) == expected).all(axis=1)
        counts = (len(texts), (reports["text"] == texts).sum(), same_codes.sum())
        yield [layout, *(f"{count:,}" for count in counts)]


def main() -> None:
    import common  # It imports torch, which the measured processes must not.

    parser = common.build_parser(__doc__)
    parser.add_argument("--messages", type=int, nargs="*", default=[10_000, 30_000, 100_000])
    parser.add_argument("--peer-messages", type=int, default=1_000)
    arguments = parser.parse_args()
    tcga = pd.read_parquet(arguments.data / "tcga.parquet")
    runs = [("skpath", count) for count in arguments.messages]
    runs += [(name, arguments.peer_messages) for name in ("python-hl7", "hl7apy")]
    print(common.describe_hardware())
    with tempfile.TemporaryDirectory() as directory:
        common.print_table(
            ["Layout", "Reader", "Messages", "File, MB", "Messages/s", "Added peak memory, MB"],
            iter_timing_rows(tcga["text"].tolist(), runs, Path(directory)),
        )
        common.print_table(
            ["Layout", "Reports", "Same text", "Same codes as from CSV"],
            iter_agreement_rows(tcga, Path(directory)),
        )


if __name__ == "__main__":
    main()
