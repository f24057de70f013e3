"""report.html of real runs, in a browser."""

import pytest

from tests.support.browser import LAPTOP, PHONE, Watched, chromium
from tests.support.reports import HOSTILE, judged_project

pytestmark = pytest.mark.slow

RUNS = {
    "pointwise": ({}, "Corrected", "#differences"),
    "pairwise": ({"kind": "pairwise", "quality": {"a": 0.4, "b": 0.6, "c": 0.8}}, "Corrected", "#rankings"),
    "ordinal": ({"kind": "ordinal"}, "Corrected", "#levels"),
    "unlabelled": ({"labels": 0}, "Uncorrected", "#rates"),
    "failed gate": ({"settings": "gate = { min_rate = 0.95 }"}, "Gate failed", "#gate"),
}


def page_of(folder, **options):
    judged_project(folder, **{"cases": 120, "labels": 60, **options})
    run = folder.youden("run", "--json").json["run"]
    return (folder.root / "stats" / "runs" / run / "report.html").as_uri()


@pytest.mark.parametrize("name", RUNS)
def test_a_run_opens_with_its_conclusion_fits_the_screen_and_asks_for_nothing(folder, name):
    options, status, plotted = RUNS[name]
    address = page_of(folder, **options)
    with chromium() as browser:
        watched = Watched(browser)
        page = watched.page
        page.goto(address)
        assert page.text_content(".conclusion .badge") == status
        assert page.locator(f"{plotted} svg[role=img] circle").first.is_visible()
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        for screen in (LAPTOP, PHONE):
            page.set_viewport_size(screen)
            action = page.locator(".action").bounding_box()
            assert action["y"] + action["height"] < screen["height"]
            assert not watched.overflows()
    assert (watched.requests, watched.errors) == ([address], [])


def test_items_can_be_searched_and_hostile_text_in_them_stays_text(folder):
    text = " ".join((HOSTILE[0], HOSTILE[1]))
    address = page_of(folder, labels=0, text=text, quality={"old": 0.5, "<img src=x>": 0.5})
    with chromium() as browser:
        watched = Watched(browser, PHONE)
        page = watched.page
        page.goto(address)
        shown = page.locator(".item:visible")
        assert shown.count() == 20
        page.click("text=Show more")
        assert shown.count() > 20
        page.select_option("select[name=system]", "<img src=x>")
        asked = shown.last.locator(".text").first.text_content().split("?")[0]
        page.fill("input", f"{asked.split()[-1]}? ORDER depot")
        assert 1 <= shown.count() < 12
        shown.last.locator("summary").click()
        assert shown.last.locator("mark").inner_text() == f"on Monday. {text}"
        assert not watched.overflows()
        page.fill("input", "no such words")
        assert page.inner_text(".tally") == "No listed item matches."
        assert page.evaluate("[window.hit, document.images.length]") == [None, 0]
    assert (watched.requests, watched.errors) == ([address], [])
