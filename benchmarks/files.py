"""Times the dashboard's work on whole files in Chromium: uploads and their checks, new map layers, and downloads.

    python -m benchmarks.files http://127.0.0.1:8501/?region=SLUG REGION.toml

Start the dashboard first, on a scratch workspace. SLUG is the region of REGION.toml, with a run and a reference grid.
Its files are uploaded as a new region, which is left there. Each action is done once, since the next is cached.
"""

import sys
from functools import partial
from pathlib import Path

from playwright.sync_api import Locator, Page

from benchmarks.browser import go_to, opened, print_times, seconds, seconds_until
from popengine import read_region


def choose(page: Page, box: str, option: str) -> float:
    page.get_by_role("combobox", name=box).click()
    return seconds(page, page.get_by_role("option", name=option).first.click)


def map_layers(page: Page, reference: str) -> dict[str, float]:
    page.locator("iframe[title=Map]").wait_for()
    return {
        "Compare with a reference": choose(page, "Compare with", reference),
        "Its difference": seconds(page, page.get_by_text("Difference", exact=True).click),
        "Show an input layer": choose(page, "Show", "Input"),
    }


def downloads(page: Page) -> dict[str, float]:
    def save(button):
        with page.expect_download() as started:
            button.click()
        started.value.path()

    go_to(page, "Export")
    buttons = page.locator("[class*=st-key-download-] button:visible").all()
    return {
        f"Download: {button.inner_text().splitlines()[-1]}": seconds_until(page, partial(save, button))
        for button in buttons
    }


def uploads(page: Page, region_file: Path) -> dict[str, float]:
    def upload(label: str, path: Path, shown: Locator) -> float:
        box = page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input")

        def act() -> None:
            box.set_input_files(path)
            while not shown.count():  # Playwright's own waits look only twice a second.
                page.wait_for_timeout(20)

        return seconds_until(page, act)

    def click(button: str) -> float:
        return seconds(page, page.get_by_role("button", name=button).click)

    region = read_region(region_file)
    go_to(page, "Regions")
    click("Add a region")
    add = page.get_by_role("button", name="Add this region", disabled=False)
    times = {"Upload the census": upload("Boundaries", region.census[-1].boundaries, add)}
    times["Check the census"] = click("Add this region")
    click("Add layers")
    for name, layer in region.layers.items():
        times[f"Upload and check: {name}"] = upload("Add a layer", layer.path, page.get_by_text("Coordinates, year"))
        click("Cancel")
    return times


if __name__ == "__main__":
    with opened(sys.argv[1]) as page:
        reference = next(iter(read_region(sys.argv[2]).references))
        found = map_layers(page, reference) | downloads(page) | uploads(page, Path(sys.argv[2]))
        print_times({action: [taken] for action, taken in found.items()})
