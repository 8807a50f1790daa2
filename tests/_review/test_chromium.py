"""Behavior that only Playwright can provoke: held keys, several tabs, and cancelled downloads."""

import numpy as np
import pytest

from tests._review.browsers import Chromium
from tests.triage_tables import make_frame, make_triage

pytestmark = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


def test_held_key_decides_once(page):
    page.show(make_frame(2), make_triage([0, 0]))
    page.tab.keyboard.down("Enter")
    page.tab.keyboard.down("Enter")
    page.tab.keyboard.up("Enter")
    assert page.export("reviewed_tasks") == [["subsite"]]


def test_decisions_survive_cancelled_download_and_closed_tab(page, write_page):
    path = write_page(make_frame(3), make_triage([0] * 3))
    page.open(path)
    other = Chromium(page.tab.context.new_page(), page.directory)
    other.open(path)
    other.press("Alt+a")
    with other.tab.expect_download() as download:
        other.press("Alt+x")
    download.value.cancel()
    other.tab.close()
    page.tab.get_by_text("1 of 3 reports reviewed").wait_for()
    page.press("ArrowRight", "Alt+a")
    page.reload()
    assert page.export("subsite") == [["C50.9"]] * 2


def test_full_storage_is_reported_and_decisions_still_export(page):
    page.show(make_frame(1), make_triage([0]))
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('quota'); }; }")
    page.press("Alt+a")
    assert "cannot store decisions" in page.get_text("#storage")
    assert page.export("subsite") == [["C50.9"]]


def test_exported_decisions_of_other_batches_are_deleted_only_on_request(page):
    page.show(make_frame(1), make_triage([0]))
    entries = {"a:exported": "20", "a:0": '{"time":10}', "a:1": '{"time":30}', "b:0": '{"time":1}'}
    for key, value in entries.items():
        page.evaluate(f"localStorage.setItem('skpath-review:{key}', '{value}')")
    page.reload()
    assert "decisions for 2 reports that are not exported" in page.get_text("#message")
    assert page.evaluate("localStorage.length") == len(entries)
    page.evaluate("""() => {
        const { setItem } = Storage.prototype;
        Storage.prototype.setItem = function (key, value) {
            if (this.length >= 4) throw new Error("quota");
            setItem.call(this, key, value);
        };
    }""")
    page.press("Alt+a")
    page.click("[data-action=free-storage]")
    page.press("Enter")
    remaining = {key.partition(":")[2] for key in page.evaluate("Object.keys(localStorage)")}
    assert entries.keys() - remaining == {"a:0"}
    page.reload()
    assert page.export("subsite") == [["C50.9"]]


def test_large_queue_renders_one_tumor_at_a_time(page):
    page.show(make_frame(2000, tumor_id=np.arange(2000) // 2), make_triage([0] * 2000))
    page.click("#queue [data-value='1999']")
    assert page.evaluate("document.querySelectorAll('pre').length") == 2
    page.press("Alt+t")
    assert page.get_text("details.current pre") == "report 0"
    assert page.export("text") == [["report 1998"], ["report 1999"]]
