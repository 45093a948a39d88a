"""Choosing from a drop-down list."""

from playwright.sync_api import TimeoutError as BrowserTimeoutError

TRIES = 8
WAIT_MS = 4000


def pick(box, option):
    """A list closes when the page scrolls or is redrawn, so it is opened again until its option has been clicked."""
    for _try in range(TRIES - 1):
        if not option.is_visible():
            box.click()
        try:
            return option.click(timeout=WAIT_MS)
        except BrowserTimeoutError:
            box.blur()
    box.click()
    return option.click()
