"""Times a warm dashboard in Chromium: each page and tab, clicks and drawings on the map, and tiles.

    python -m benchmarks.dashboard http://127.0.0.1:8501/?region=SLUG

Start the dashboard first, on a region that has a run. Start another run to measure the same while one is training.
"""

import sys

import httpx
from playwright.sync_api import Frame, Page

from benchmarks.browser import Times, go_to, opened, print_times, seconds

PAGES = ("Regions", "Train", "Accuracy", "Explain", "Query", "Export", "Map")
TABBED = ("Regions", "Accuracy", "Explain")
REPEATS = 3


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


def page_seconds(page: Page, name: str) -> dict[str, float]:
    times = {f"{name} page": go_to(page, name)}
    tabs = page.get_by_role("tablist").first.get_by_role("tab").all() if name in TABBED else []
    for tab in tabs[1:]:
        times[f"{name}: {tab.inner_text()}"] = seconds(page, tab.click)
    if len(tabs) > 1:
        seconds(page, tabs[0].click)
    return times


def measure(page: Page) -> Times:
    rounds = [
        {action: taken for name in PAGES for action, taken in page_seconds(page, name).items()}
        for _ in range(REPEATS + 1)
    ]
    map_frame(page)
    places = range(600, 600 + 9 * (REPEATS + 1), 9)
    return {
        **{action: [times[action] for times in rounds[1:]] for action in rounds[0]},
        "Click on a cell": [seconds(page, lambda x=x: page.mouse.click(x, 400)) for x in places][1:],
        "10 km circle": [seconds(page, lambda x=x: draw_circle(page, x)) for x in places][1:],
        "Tile": tile_seconds(page),
    }


if __name__ == "__main__":
    with opened(sys.argv[1]) as page:
        map_frame(page)
        print_times(measure(page))
