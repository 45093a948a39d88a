"""File names: what they say, and how to make them safe."""

import re
from pathlib import Path

YEAR_IN_NAME = re.compile(r"(?<!\d)(?<!(?<![A-Za-z])R)(?:19|20)\d\d(?!\d)")
"""Not the R2023A of GHSL and WorldPop, which is a release."""
_WINDOWS_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CON(IN|OUT)\$|(COM|LPT)[1-9¹²³]) *(\.|$)", re.IGNORECASE)


def year_in(name: str) -> int | None:
    """The first year in a name."""
    year = YEAR_IN_NAME.search(name)
    return int(year[0]) if year else None


def portable_name(name: str) -> str:
    """A file name that every system accepts, and in which GDAL sees no syntax of its own."""
    path = Path(re.sub(r'[<>:"|?*!\x00-\x1f]', "_", name).strip(" .") or "file")
    prefix = "_" if _WINDOWS_DEVICE.match(path.name) else ""
    return prefix + path.stem[:60] + path.suffix.lower()[:16]
