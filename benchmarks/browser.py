"""A planner's browser, with a stopwatch."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import median

from playwright.sync_api import Page, sync_playwright

# Timed inside the browser, from the last release of the mouse to the end of the script run that it causes.
STOPWATCH = """
addEventListener("pointerup", () => { top.began = Date.now(); top.ended = null; }, true);
if (window === top) new MutationObserver(([{ target }]) => {
    if (target.dataset.testScriptState === "notRunning") window.ended = Date.now();
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });
"""
PAUSE_MS = 1000
"""A planner looks before they click again."""

Times = dict[str, list[float]]


@contextmanager
def opened(url: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(60_000)
        page.add_init_script(STOPWATCH)
        page.goto(url)
        yield page


def seconds(page: Page, click: Callable[[], object]) -> float:
    """From a click until the page's script has ended."""
    click()
    taken_ms = page.wait_for_function("window.ended && ended - began").json_value()
    page.wait_for_timeout(PAUSE_MS)
    return taken_ms / 1000


def seconds_until(page: Page, act: Callable[[], object]) -> float:
    """For what is no click, or ends in no script."""
    start = time.perf_counter()
    act()
    taken = time.perf_counter() - start
    page.wait_for_timeout(PAUSE_MS)
    return taken


def go_to(page: Page, name: str) -> float:
    return seconds(page, page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click)


def print_times(times: Times) -> None:
    print("| Action | Median, ms | Slowest, ms |\n|---|---|---|")
    for action, taken in times.items():
        print(f"| {action} | {1000 * median(taken):.0f} | {1000 * max(taken):.0f} |")
