import contextlib
import gzip
import os
import random
import shutil
import tracemalloc

import pandas as pd
import pytest

from skpath import read_reports
from skpath.exceptions import InputError
from skpath.io import ReportReader, _hl7, _input_files
from tests.io.feed_builders import (
    build_bundle,
    build_message,
    build_naaccr_xml,
    build_obx,
    build_pdf,
    encode_base64,
    read_content,
    write_file,
)


@pytest.fixture
def inbox(tmp_path):
    files = {
        "1.hl7": build_message("glioma") + build_message("myoma", number="S2"),
        "2.csv": "Report,date,ward\nadenoma,25/03/2021,A\n",
        "3/Doe.xml": "<NaaccrData>",
        "3/report.txt": "Breast, left: lipoma.\nText\nNodes, axilla: negative.",
        "4.xml": build_naaccr_xml({"textPathFullText": "thymoma", "primarySite": "C379"}),
        "5.docx": "Doe",
        ".DS_Store": "",
    }
    for name, content in files.items():
        write_file(tmp_path / "inbox" / name, content)
    return tmp_path / "inbox"


OPTIONS = {"columns": {"Report": "text"}, "date_format": "%d/%m/%Y"}


def test_directory_gives_every_file_in_name_order(inbox):
    frame = read_reports(inbox, **OPTIONS)
    assert frame["text"].str[:7].tolist() == [
        "glioma", "myoma", "adenoma", "", "Breast,", "thymoma", "",
    ]  # fmt: skip
    assert frame["date"].dt.day.tolist()[:3] == [2, 2, 25]
    assert frame["read_error"].dropna().str[:7].to_dict() == {3: "file 3:", 6: "file 6:"}
    assert not frame["read_error"].str.contains("Doe").any()
    assert frame["report_id"][3].startswith("3/Doe.xml#")


def test_batches_have_the_same_columns_and_add_up_to_the_whole(inbox):
    with ReportReader(inbox, **OPTIONS) as reader:
        batches = list(reader.iter_batches(1))
    assert reader.column_names["text"] == "Report"
    assert all(batch.dtypes.equals(batches[0].dtypes) for batch in batches)
    pd.testing.assert_frame_equal(pd.concat(batches), read_reports(inbox, **OPTIONS))


def test_report_ids_survive_a_move_and_new_files(inbox, tmp_path):
    expected = read_reports(inbox, **OPTIONS)["report_id"].tolist()
    moved = shutil.move(inbox, tmp_path / "archive")
    write_file(moved / "0.txt", "fibroma")
    assert read_reports(moved, **OPTIONS)["report_id"].tolist()[1:] == expected


def test_list_gives_each_file_once_even_if_names_repeat(tmp_path):
    paths = [write_file(tmp_path / name / "report.txt", "benign") for name in "ab"]
    assert read_reports([*paths, tmp_path])["report_id"].nunique() == 2
    with pytest.raises(FileNotFoundError):
        read_reports([*paths, tmp_path / "absent.txt"])


def test_empty_directory_gives_no_rows(tmp_path):
    frame = read_reports(tmp_path)
    assert (len(frame), list(frame)) == (0, ["text"])


def test_link_loop_and_pipe_are_error_rows(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.txt")
    assert read_reports(tmp_path)["read_error"].str.contains("regular file").tolist() == [True] * 2


def test_txt_table_is_never_one_report(tmp_path):
    assert len(read_content(tmp_path, "a.txt", "id\ttext\n1\tglioma\n2\tlipoma\n")) == 2
    with pytest.raises(ValueError, match="text"):
        read_content(tmp_path, "a.txt", "id\tfoo bar\n1\tglioma\n2\tlipoma\n")


@pytest.mark.parametrize("option", [{"encoding": "utf-9"}, {"date_format": "DMY"}, {"columns": 1}])
def test_invalid_option_raises_instead_of_giving_error_rows(inbox, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        read_reports(inbox, **option)


def test_numbered_and_calendar_dates_do_not_mix(tmp_path):
    write_file(tmp_path / "a.csv", "text,date\nglioma,3\n")
    write_file(tmp_path / "b.csv", "text\nmyoma\n")
    assert read_reports(tmp_path)["date"].fillna(0).tolist() == [3, 0]
    write_file(tmp_path / "b.hl7", build_message("lipoma"))
    with pytest.raises(InputError, match="numbers in one file"):
        read_reports(tmp_path)


def test_document_size_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(_input_files, "MAX_RECORD_SIZE", 10)
    with pytest.raises(InputError, match="limit of 10 bytes"):
        read_content(tmp_path, "a.txt", "a" * 11)


def test_streaming_holds_only_a_fraction_of_the_texts(tmp_path, monkeypatch):
    monkeypatch.setattr(_hl7, "_CHUNK_SIZE", 50_000)
    messages = (build_message("a" * 20_000, number=f"S{index}") for index in range(300))
    path = write_file(tmp_path / "a.hl7", "".join(messages))
    tracemalloc.start()
    with ReportReader(path) as reader:
        row_count = sum(map(len, reader.iter_batches(10)))
    peak_size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert row_count == 300
    assert peak_size < path.stat().st_size / 3


SDC_FORM = (
    b'<FormDesign><Question title="a"><ListItem title="b" selected="true"/></Question></FormDesign>'
)
FUZZ_SEEDS = {
    "hl7": "BHS|^~\\&\r"
    + build_message("a\\X0D\\é", build_obx("1^b", "2^c", "CWE"), "SPM|1", "NTE|1||d")
    + build_message(build_obx("^^TXT^Base64^YQ==", value_type="ED"), status="C")
    + "BTS|2",
    "xml": build_naaccr_xml({"textPathFormalDx": "a", "pathDateSpecCollect1": "20240102"}),
    "json": build_bundle(
        {"resourceType": "Observation", "id": "o", "valueQuantity": {"value": 1}},
        result=[{"reference": "Observation/o"}],
        presentedForm=[{"contentType": "text/xml", "data": encode_base64(SDC_FORM)}],
    ),
    "html": "<html><style>a</style><pre>b &amp; c</pre><![CDATA[d]]><table><td>e</table>",
    "rtf": r"{\rtf1\ansicpg1252{\fonttbl{\f0\fcharset0 A;}}\uc1 a\par\'b5\u181?{\pict\bin1 a}}",
    "txt": 'DIAGNOSIS:\n"Glioma", left; 5 µm',
    "pdf": build_pdf("a", None),
    "hl7.gz": gzip.compress(build_message("a").encode(), mtime=0),
}
FUZZ_TOKENS = [
    *(bytes([byte]) for byte in b'|^~\\&\r\n<>{}[]"\0\xff9'),
    *(b"MSH|^~\\&|", b"\rOBR|", b"\rOBX|", b"\rADD|", b"null", b"\\ud800", b"\xff\xfe"),
]


def mutate_bytes(data, generator):
    for _ in range(generator.randint(1, 3)):
        start, source = generator.choices(range(len(data) + 1), k=2)
        insertion = generator.choice([b"", data[source : source + 30], *FUZZ_TOKENS])
        data = data[:start] + insertion + data[start + generator.choice([0, 1, 1, 5, 999]) :]
    return data


@pytest.mark.parametrize("suffix", FUZZ_SEEDS)
def test_fuzzed_file_gives_text_or_a_read_error(tmp_path, suffix):
    pytest.importorskip("pypdf")
    seed, generator = FUZZ_SEEDS[suffix], random.Random(0)
    for index in range(int(os.environ.get("SKPATH_FUZZ_COUNT", 150))):
        data = mutate_bytes(seed.encode() if isinstance(seed, str) else seed, generator)
        path = write_file(tmp_path / f"{index}.{suffix}", data)
        # The directory reader catches any ValueError; the parsers must raise only InputError.
        with contextlib.suppress(InputError):
            file_format = _input_files.identify_format(path, {"text"})
            list(_input_files.read_feed_file(_input_files.InputFile(path, "a"), file_format, None))
    frame = read_reports(tmp_path)
    assert frame["report_id"].notna().all()
    assert frame["report_id"].is_unique
    assert ((frame["text"] == "") == frame["read_error"].notna()).all()
