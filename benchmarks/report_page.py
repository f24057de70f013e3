"""report.html at 60,000 verdicts, against the example's: its size, and how long it takes to open and search.

python -m benchmarks.report_page [--picture]

With --picture it also writes docs/images/report.png.
"""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.support.browser import Watched, chromium
from tests.support.projects import Folder
from tests.support.reports import judged_project

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "report.png"
LONG_TEXT = " ".join(["The parcel went from one depot to the next, and was scanned at each of them."] * 10)


def page_of(folder):
    return folder.root / "stats" / "runs" / folder.youden("run", "--json").json["run"] / "report.html"


def seconds(action):
    def once():
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return median(once() for _ in range(5))


def measure(browser, file):
    page = Watched(browser).page

    def search():
        page.fill("input", "1")
        page.fill("input", "")
        page.evaluate("new Promise(requestAnimationFrame)")

    return file.stat().st_size / 1e6, seconds(lambda: page.goto(file.as_uri())), seconds(search) / 2


def picture(browser, file):
    page = Watched(browser, {"width": 1000, "height": 800}).page
    page.goto(file.as_uri())
    last = page.locator("#differences").bounding_box()
    PICTURE.parent.mkdir(exist_ok=True)
    clip = {"x": 0, "y": 0, "width": 1000, "height": last["y"] + last["height"] + 12}
    page.screenshot(path=PICTURE, full_page=True, clip=clip)


def main():
    with TemporaryDirectory() as first, TemporaryDirectory() as second:
        example, large = Folder(Path(first)), Folder(Path(second))
        example.youden("init")
        judged_project(large, cases=30_000, labels=200, text=LONG_TEXT)
        pages = {"600": page_of(example), "60,000": page_of(large)}
        with chromium() as browser:
            print("| Verdicts | MB | Opens in, s | A search, s |\n|---|---|---|---|")
            for name, file in pages.items():
                print(f"| {name} |", " | ".join(f"{figure:.2f}" for figure in measure(browser, file)), "|")
            if "--picture" in sys.argv:
                picture(browser, pages["600"])


if __name__ == "__main__":
    main()
