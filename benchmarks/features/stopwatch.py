"""A planner's browser on a dashboard of its own, with a stopwatch."""

import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeoutError

# Timed inside the browser, from the last thing that the planner did to the end of the last script run that it caused.
STOPWATCH = """
const begin = () => { top.began = Date.now(); top.ended = null; };
for (const event of ["pointerup", "change"]) addEventListener(event, begin, true);
if (window === top) new MutationObserver(([{ target }]) => {
    window.ended = target.dataset.testScriptState === "notRunning" ? Date.now() : null;
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });
"""
PATIENCE_MS = 60_000
AT_REST = "window.ended && Date.now() - ended > 300 && ended - began"

Seconds = dict[str, float]


@contextmanager
def dashboard_on(workspace: Path) -> Iterator[Page]:
    command = [sys.executable, "-m", "popengine", "dashboard", "--no-browser", "--port=0", f"--workspace={workspace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            url = next(found[0] for line in server.stdout or () if (found := re.search(r"http\S+", line)))
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            page.set_default_timeout(PATIENCE_MS)
            page.add_init_script(STOPWATCH)
            page.goto(url)
            yield page
        finally:
            server.terminate()


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def until_drawn(page: Page, act: Callable[[], object]) -> float:
    """From a click or an upload until the page's script has ended. NaN if it never does."""
    act()
    try:
        return page.wait_for_function(AT_REST, polling=50).json_value() / 1000
    except BrowserTimeoutError:
        print(f"No end was seen to {act} on {page.url}", file=sys.stderr)
        return float("nan")
