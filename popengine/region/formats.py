"""The number of the stored format, which region files and runs share, and the migration from earlier ones."""

from collections.abc import MutableMapping
from pathlib import Path

from popengine.errors import PopEngineError
from popengine.messages import _

FORMAT = 2


def check_format(found: object, path: Path) -> None:
    """Refuse a region file or run that a later release wrote."""
    if found not in range(1, FORMAT + 1):
        raise PopEngineError(
            _(
                "{file} has format {found}, but this release reads formats up to {newest}. Install a newer PopEngine.",
                file=path,
                found=found,
                newest=FORMAT,
            )
        )


def migrate(region: MutableMapping, stored_format: int) -> None:
    """Change a stored region's keys, in place, so that they mean today what they meant when they were written."""
    if stored_format == 1:
        for layer in region.get("layers", {}).values():
            if layer.get("empty") == []:  # It was the default, and is now a choice.
                del layer["empty"]
