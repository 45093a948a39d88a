"""Times a warm dashboard in Chromium: each page, clicks and drawings on the map, and tiles.

    python benchmarks/dashboard.py http://127.0.0.1:8501/?region=SLUG

Start the dashboard first, on a region that has a run. Start another run to measure the same while one is training.
"""

import shutil
import sys
from collections.abc import Callable
from statistics import median

import httpx
from playwright.sync_api import Frame, Page, sync_playwright

PAGES = ("Regions", "Train", "Accuracy", "Explain", "Query", "Export", "Map")
REPEATS = 3
# Timed inside the browser, from the last release of the mouse to the end of the script run that it causes.
STOPWATCH = """
addEventListener("pointerup", () => { top.began = Date.now(); top.ended = null; }, true);
if (window === top) new MutationObserver(([{ target }]) => {
    if (target.dataset.testScriptState === "notRunning") window.ended = Date.now();
}).observe(document, { subtree: true, attributeFilter: ["data-test-script-state"] });
"""


def seconds(page: Page, act: Callable[[], object]) -> float:
    act()
    taken_ms = page.wait_for_function("window.ended && ended - began").json_value()
    page.wait_for_timeout(1000)  # a planner looks before they click again
    return taken_ms / 1000


def map_frame(page: Page) -> Frame:
    frame = page.locator("iframe[title=Map]").element_handle().content_frame()
    assert frame
    frame.wait_for_selector(".leaflet-tile-loaded")
    return frame


def draw_circle(page: Page, x: int) -> None:
    """Ten kilometres in radius."""
    frame = map_frame(page)
    frame.evaluate("void map.setZoom(11, {animate: false})")
    metres_per_px = frame.evaluate("map.distance(...[0, 1].map(x => map.containerPointToLatLng([x, 300])))")
    frame.get_by_title("Draw a circle").click()
    page.mouse.move(x, 420)
    page.mouse.down()
    page.mouse.move(x + 10_000 / metres_per_px, 420, steps=2)
    page.mouse.up()


def tile_seconds(page: Page) -> list[float]:
    """The tiles that the map shows at four zooms, fetched again one at a time."""
    frame, urls = map_frame(page), set()
    for zoom in (8, 10, 12, 14):
        frame.evaluate("zoom => void map.setZoom(zoom, {animate: false})", zoom)
        page.wait_for_timeout(2000)
        urls.update(frame.evaluate("[...document.querySelectorAll('img.leaflet-tile')].map(tile => tile.src)"))
    with httpx.Client(trust_env=False) as client:
        return [client.get(url).raise_for_status().elapsed.total_seconds() for url in urls]


def measure(page: Page) -> dict[str, list[float]]:
    navigation = page.get_by_test_id("stSidebarNav")
    rounds = [
        {name: seconds(page, navigation.get_by_role("link", name=name).click) for name in PAGES}
        for _ in range(REPEATS + 1)
    ]
    map_frame(page)
    places = range(600, 600 + 9 * (REPEATS + 1), 9)
    return {
        **{f"{name} page": [times[name] for times in rounds[1:]] for name in PAGES},
        "Click on a cell": [seconds(page, lambda x=x: page.mouse.click(x, 400)) for x in places][1:],
        "10 km circle": [seconds(page, lambda x=x: draw_circle(page, x)) for x in places][1:],
        "Tile": tile_seconds(page),
    }


def main(url: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(30_000)
        page.add_init_script(STOPWATCH)
        page.goto(url)
        map_frame(page)
        print("| Action | Median, ms | Slowest, ms |\n|---|---|---|")
        for action, times in measure(page).items():
            print(f"| {action} | {1000 * median(times):.0f} | {1000 * max(times):.0f} |")


if __name__ == "__main__":
    main(sys.argv[1])
