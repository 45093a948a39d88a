"""Each feature in the dashboard, in Chromium."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import geopandas as gpd
from playwright.sync_api import Frame, Page

from benchmarks.features import planner
from benchmarks.features.stopwatch import Seconds, dashboard_on, timed, until_drawn
from popengine import write_region
from popengine.runs.run import Run
from popengine.workspace import Workspace

PAGES = ("Accuracy", "Explain", "Query", "Export", "Adjust", "Answers", "Map")

Times = Iterator[tuple[str, float]]


def click_seconds(run: Run, asked: planner.Questions, workspace: Path) -> Seconds:
    write_region(run.record.region, Workspace(workspace).region_file("timed"))
    (workspace / "runs" / "timed").mkdir(parents=True)
    (workspace / "runs" / "timed" / "first").symlink_to(run.folder, target_is_directory=True)
    with dashboard_on(workspace) as page:
        _map_frame(page)
        first_visits = [_go_to(page, name) for name in PAGES]
        times = {"Open the slowest page, the first time": max(first_visits)}
        times["The same, later"] = max(_go_to(page, name) for name in PAGES)
        for task in (_on_the_map, _answers, _queries, _exports, _adjusting):
            times |= task(page, asked)
        return times


def _on_the_map(page: Page, asked: planner.Questions) -> Times:
    x, y = _centre_on(page, asked.point, 11)
    _click_at(page, x + 5, y + 5)
    yield "Click a cell", _click_at(page, x, y)
    yield planner.CIRCLE, until_drawn(page, partial(_draw_circle, page, x, y))
    yield "Save the map as a picture", _saved(page, _map_frame(page).get_by_title("Save as picture").click)
    _go_to(page, "Explain")
    yield planner.EXPLAIN, _click_at(page, *_centre_on(page, asked.point, 14))


def _answers(page: Page, asked: planner.Questions) -> Times:
    _go_to(page, "Answers")
    yield planner.ZONES, _upload(page, asked.zones)
    if planner.FLOOD not in asked.left_out:
        yield planner.FLOOD, _upload(page, asked.depths)
    until_drawn(page, page.get_by_role("tab", name="Within a walk").click)
    gpd.read_file(asked.facilities)[-1:].to_file(one := asked.facilities.with_stem("one"))
    _upload(page, one)
    yield planner.WALK, _upload(page, asked.facilities)
    if planner.SITES not in asked.left_out:
        (field := page.get_by_label("New sites to suggest")).fill("10")
        yield planner.SITES, until_drawn(page, field.blur)


def _queries(page: Page, asked: planner.Questions) -> Times:
    _go_to(page, "Query")
    page.get_by_role("combobox", name="Question").click()
    yield planner.DENSEST, until_drawn(page, page.get_by_role("option", name="The densest places").click)


def _exports(page: Page, asked: planner.Questions) -> Times:
    _go_to(page, "Export")
    for name, label in planner.EXPORTS.items():
        if f"`{name}`" not in asked.left_out:
            yield f"`{name}`", _saved(page, page.get_by_role("button", name=label).first.click)


def _adjusting(page: Page, asked: planner.Questions) -> Times:
    _go_to(page, "Adjust")
    yield planner.CHECKS, until_drawn(page, page.get_by_text("Where to check").click)
    if planner.ADJUST not in asked.left_out:
        until_drawn(page, page.get_by_text("Correct a site").click)
        _upload(page, asked.site)
        yield planner.ADJUST, until_drawn(page, page.get_by_role("button", name="Apply").first.click)


def _go_to(page: Page, name: str) -> float:
    return until_drawn(page, page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click)


def _upload(page: Page, path: Path) -> float:
    return until_drawn(page, partial(page.locator("input[type=file]").first.set_input_files, path))


def _saved(page: Page, click: Callable[[], object]) -> float:
    def save() -> None:
        with page.expect_download() as started:
            click()
        started.value.path()

    return timed(save)


def _map_frame(page: Page) -> Frame:
    frame = page.locator("iframe[title=Map]").element_handle().content_frame()
    assert frame
    frame.wait_for_selector(".leaflet-tile-loaded")
    return frame


def _centre_on(page: Page, point: tuple[float, float], zoom: int) -> tuple[float, float]:
    """Gives the place on the screen, once the tiles are there."""
    frame = _map_frame(page)
    frame.evaluate("([lon, lat, zoom]) => void map.setView([lat, lon], zoom, {animate: false})", [*point, zoom])
    frame.wait_for_function("!document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')")
    box = page.locator("iframe[title=Map]").bounding_box()
    assert box
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def _click_at(page: Page, x: float, y: float) -> float:
    return until_drawn(page, partial(page.mouse.click, x, y))


def _draw_circle(page: Page, x: float, y: float) -> None:
    frame = _map_frame(page)
    metres_per_px = frame.evaluate("map.distance(...[0, 1].map(x => map.containerPointToLatLng([x, 300])))")
    frame.get_by_title("Draw a circle").click()
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 10_000 / metres_per_px, y, steps=2)
    page.mouse.up()
