import csv
import hashlib
import re
import sys
from functools import partial

import pandas as pd
import pytest

from skpath.icdo import _load, fetch_code_book, load_code_book
from tests.icdo.tables import PAIRS, SUBSITES, TERMS, write_tables
from tests.loopback import serve_files


def test_earlier_file_has_precedence(tmp_path):
    paths = write_tables(tmp_path, ours="8070,Our word\n", terms=TERMS)
    assert load_code_book(*paths).names(8070)[:2] == ["Our word", "Flat cancer"]


def replace_delimiter(text, delimiter):
    return "\n".join(delimiter.join(row) for row in csv.reader(text.splitlines()))


@pytest.mark.parametrize("table", [PAIRS, SUBSITES, TERMS], ids=["pairs", "subsites", "terms"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Our tables\n\n" + text.replace("\n", ",,\n\n"),
        lambda text: text + text,
        partial(replace_delimiter, delimiter=";"),
        partial(replace_delimiter, delimiter="\t"),
    ],
)
def test_resaved_table_reads_alike(tmp_path, table, resave):
    plain, resaved = write_tables(tmp_path, plain=table, resaved=resave(table))
    assert load_code_book(resaved) == load_code_book(plain)


def test_every_sheet_of_a_workbook_is_read(book, paths, tmp_path):
    with pd.ExcelWriter(tmp_path / "all.xlsx") as workbook:
        pd.DataFrame(["Read me"]).to_excel(workbook, sheet_name="about", index=False)
        for path in paths:
            table = pd.read_csv(path, header=None)
            table.to_excel(workbook, sheet_name=path.stem, header=False, index=False)
    assert load_code_book(tmp_path / "all.xlsx") == book


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        ("id,text\n7,secret report\n", "holds no table"),
        ("C341,secret, top\nC187,Sigmoid\n", "row 1: correct"),
        ("C5O9,secret\n" + SUBSITES, "row 1: correct"),
        ("#N/A,3,secret,preferred\n" + TERMS, "row 1: correct"),
        (SUBSITES + "C5O9,secret\n", "row 4: correct"),
        ('C341,Top\nC187,"secret\nC189,Bowel\n', "line 2 has an unclosed"),
        (PAIRS.replace("C340-C341", "C341-C340"), "row 2: correct"),
        (PAIRS.replace("8070/2", "1-Feb"), "row 2: correct"),
        (TERMS + "8070,3,secret,maybe\n", "row 11: correct"),
    ],
)
def test_invalid_table_raises_without_quoting_it(tmp_path, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        load_code_book(*write_tables(tmp_path, table=text))
    assert "secret" not in str(caught.value)


def test_invalid_files_and_arguments_raise(tmp_path, monkeypatch):
    for name, message in [("table.csv", "cannot be decoded"), ("table.xlsx", "not a workbook")]:
        (tmp_path / name).write_bytes(SUBSITES.encode("utf-16"))
        with pytest.raises(ValueError, match=message):
            load_code_book(tmp_path / name, encoding="utf-8")
    for arguments in [(), (["table.csv"],)]:
        with pytest.raises(ValueError, match="path of each table"):
            load_code_book(*arguments)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(ImportError, match=r"skpath\[excel\]"):
        load_code_book(tmp_path / "table.xlsx")


@pytest.fixture
def served(paths, monkeypatch):
    """Serve the sample tables on loopback, in place of the publishers."""
    with serve_files(paths) as sources:
        monkeypatch.setattr(_load, "_SOURCES", sources)
        yield paths


def test_fetch_repairs_its_cache_and_then_needs_no_server(served, book, tmp_path):
    cache = tmp_path / "cache"
    assert fetch_code_book(cache) == book
    (cache / "subsites.csv").write_text("C341,Damaged\n")
    assert fetch_code_book(cache) == book
    for path in served:
        path.unlink()
    assert fetch_code_book(cache) == book


@pytest.mark.parametrize("corrupt", [lambda p: p.unlink(), lambda p: p.write_text("C341,Other\n")])
def test_failed_fetch_lists_urls(served, tmp_path, corrupt):
    corrupt(served[1])
    with pytest.raises(OSError, match=r"(?s)fetch subsites\.csv.*load_code_book.*http://127"):
        fetch_code_book(tmp_path / "cache")
    assert not (tmp_path / "cache" / "subsites.csv").exists()


def test_published_tables_load(shared):
    paths = [shared / "icdo" / url.rpartition("/")[2] for url in _load._SOURCES]
    hashes = [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]
    assert hashes == list(_load._SOURCES.values())
    book = load_code_book(*paths)
    subsites = {key for key in book.terms if "." in key}
    assert len(subsites) == 330
    assert {code for group in book.site_groups for code in group["subsites"]} == subsites
    assert len({code for group in book.site_groups for code in group["histologies"]}) == 803
    assert all(book.name(subsite[:3]) for subsite in subsites)
    assert not any("adenoma" in name.lower() for name in book.names(8140))
    notes = re.compile(r"[\[\]{}]|\d{4}|C\d\d\b|\bsee\b|\bexc(l|ept)", re.IGNORECASE)
    assert [name for names in book.terms.values() for name in names if notes.search(name)] == []


@pytest.mark.parametrize(
    ("edition", "group_count"),
    [("d20220429.xlsx", 82), ("20180323.xls", 82), ("d20150918.csv", 73)],
)
def test_validation_list_editions_load(shared, edition, group_count):
    book = load_code_book(shared / "icdo" / f"sitetype.icdo3.{edition}")
    assert len(book.site_groups) == group_count
    assert book.lists_pair("C50.4", "8500")
    assert book.lists_pair("C71.9", "8500") is False
    assert "LUNG" in book.name("C34")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding_is_detected(tmp_path, encoding):
    (tmp_path / "a.csv").write_bytes("8950,Müllerian growth\n".encode(encoding))
    assert load_code_book(tmp_path / "a.csv").name(8950) == "Müllerian growth"


@pytest.mark.parametrize("table", [PAIRS, SUBSITES, TERMS], ids=["pairs", "subsites", "terms"])
@pytest.mark.parametrize(
    "rearrange",
    [
        lambda number, row: row[::-1],
        lambda number, row: [str(number), *row],
        lambda number, row: [*row, "checked"],
        lambda number, row: [row[-1], "2021", *row[:-1], "see note" if number == 1 else ""],
    ],
)
def test_extra_and_reordered_columns_read_alike(tmp_path, table, rearrange):
    rows = [rearrange(number, row) for number, row in enumerate(csv.reader(table.splitlines()))]
    plain, rearranged = write_tables(
        tmp_path, plain=table, rearranged="\n".join(map(";".join, rows))
    )
    assert load_code_book(rearranged) == load_code_book(plain)


def test_icdo4_codes_are_distinct_from_icdo3(shared):
    book = load_code_book(shared / "icdo" / "icdo4_morphology.csv")
    assert "adenocarcinoma" in book.name("81400/3").lower()
    assert book.name("8052A/0") is not None
    assert book.name("81400") is book.name("81403") is None


@pytest.mark.parametrize(
    "text",
    [
        "8070.0,2.0,Early,preferred\n8070.0,3.0,Late,preferred\n",
        "Early;8,070;in situ\nLate;8,070;malignant\n",
    ],
)
def test_formatted_codes_keep_their_behavior(tmp_path, text):
    book = load_code_book(*write_tables(tmp_path, terms=text))
    assert book.terms == {"8070/2": ["Early"], "8070/3": ["Late"]}
