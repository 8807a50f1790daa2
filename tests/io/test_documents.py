import base64
import sys
import zlib

import pytest

from skpath import read_reports
from skpath.exceptions import InputError
from skpath.io import _documents
from skpath.io._html import convert_html_to_text
from tests.io.feed_builders import build_message, build_pdf, read_content, write_file

pytest.importorskip("pypdf")
pytest.importorskip("striprtf")

TEXT = "DIAGNOSIS:\nGlioma, 5 µm"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT.replace("\n", "\r\n").encode("cp1252")),
        ("a.TXT", TEXT.encode("utf-16")),
        ("a.txt", TEXT.encode("utf-8-sig")),
        ("a.htm", "<title>Doe</title><h1>DIAGNOSIS:</h1>Gli<b>oma</b>,\n 5&nbsp;&micro;m"),
        ("a.rtf", r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}DIAGNOSIS:\par Glioma, 5 \'b5m}"),
        ("a.doc", r"{\rtf1 DIAGNOSIS:\line Glioma, 5 \u181?m}"),
        ("a.hl7", build_message(r"{\E\rtf1 DIAGNOSIS:\E\par Glioma, 5 \E\'b5m}")),
    ],
    ids=range(7),
)
def test_document_is_one_report(tmp_path, name, content):
    assert read_content(tmp_path, name, content)["text"].tolist() == [TEXT]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<style>p{a:b}</style><script>a<b</script><!-- c -->size < 2", "size < 2"),
        ("<table><tr><td>Site<td>Left<tr><th>Grade</th><td>2</table>", "Site Left\nGrade 2"),
        ("<pre>a\n  b</pre>c\n  d<br><br>e", "a\n  b\nc d\n\ne"),
        ("<html><body>a</body></html><p>addendum", "a\naddendum"),
        ("<div>" * 5000 + "a", "a"),
    ],
    ids=range(5),
)
def test_html_gives_the_displayed_text(markup, expected):
    assert convert_html_to_text(markup) == expected


def test_pdf_gives_every_page(tmp_path):
    frame = read_content(tmp_path, "a.pdf", build_pdf("glioma", "", "lipoma"))
    assert frame["text"][0].split() == ["glioma", "lipoma"]


@pytest.mark.parametrize(
    ("pages", "cause"), [([""], "the document has no text"), (["a", None], "page 2 of the PDF")]
)
def test_pdf_without_text_is_an_error_row(tmp_path, pages, cause):
    (row,) = read_content(tmp_path, "a.pdf", build_pdf(*pages)).to_dict("records")
    assert row["text"] == ""
    assert row["read_error"].startswith(f"file 1: {cause}")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", build_pdf("Doe")[:300], "truncated or damaged"),
        ("a.pdf", build_pdf("Doe", compress=lambda data: b"Doe" + data), "damaged"),
        ("a.pdf", build_pdf(*"a" * 501), "limit of 500 pages"),
        ("a.pdf", build_pdf("a" * 16_000_001), "decompressed size"),
        ("a.pdf", build_pdf("a" * 6000, "a" * 6000), "bytes of page content"),
        ("a.rtf", r"{\rtf1 no evidence of", "truncated"),
        ("a.txt", b"a\0b\0\0\0\1", "binary data"),
        ("a.txt", "**PROTECTED[begin]\nDoe", "tagged-text"),
    ],
    ids=range(8),
)
def test_invalid_document_raises_and_logs_nothing(
    tmp_path, monkeypatch, caplog, name, content, cause
):
    monkeypatch.setattr(_documents, "MAX_PDF_CONTENT_SIZE", 10_000)
    with pytest.raises(InputError, match=cause) as caught:
        read_content(tmp_path, name, content)
    assert "Doe" not in str(caught.value)
    assert not caplog.records


@pytest.mark.parametrize(
    ("module", "content"),
    [("pypdf", build_pdf("a")), ("striprtf.striprtf", r"{\rtf1 a}")],
    ids="ab",
)
def test_missing_extra_stops_the_run(tmp_path, monkeypatch, module, content):
    monkeypatch.setitem(sys.modules, module, None)
    write_file(tmp_path / "report", content)
    with pytest.raises(ImportError, match=r"skpath\[documents\]"):
        read_reports(tmp_path)


@pytest.mark.parametrize("has_ascii85", [False, True])
@pytest.mark.parametrize(("removed_size", "is_readable"), [(0, True), (4, True), (6, False)])
def test_truncated_pdf_stream_is_an_error_row(tmp_path, has_ascii85, removed_size, is_readable):
    def compress(data):
        stored = zlib.compress(data + b" BT /F 9 Tf (Carcinoma) Tj ET", 0)
        stored = stored[: len(stored) - removed_size]  # The last 4 bytes are the checksum.
        return base64.a85encode(stored) + b"~>" if has_ascii85 else stored

    filters = b"[/ASCII85Decode/FlateDecode]" if has_ascii85 else b"/FlateDecode"
    pdf = build_pdf("Colon.", compress=compress, filters=filters)
    write_file(tmp_path / "a.pdf", pdf)
    (row,) = read_reports(tmp_path).to_dict("records")
    assert ("Carcinoma" in row["text"]) == is_readable
    assert ("damaged stream" in row.get("read_error", "")) != is_readable
