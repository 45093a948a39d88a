"""The number of the stored format, which region files and runs share, and the migration from earlier ones."""

from collections.abc import MutableMapping
from pathlib import Path

from popengine.errors import PopEngineError
from popengine.messages import _

FORMAT = 2
FORMAT_1_DEPTHS = {"cell_trees": 6, "catboost": 10}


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
        for level in region.get("census", ()):
            level.setdefault("zero_marks", ["-", "–", "—"])  # A dash was always 0.
        for layer in region.get("layers", {}).values():
            if layer.get("empty") == []:  # It was the default, and is now a choice.
                del layer["empty"]
        _migrate_settings(region.get("model", {}))


def _migrate_settings(model: MutableMapping) -> None:
    """Format 1 could hold settings that its runs ignored or capped, and that a run now refuses."""
    method, parameters = model.get("method", "cells"), model.get("parameters", {})
    if method != "yuxi":
        for key in ("poi_radii_m", "road_radius_m"):  # Train left them behind after a change of method.
            model.pop(key, None)
    parameters.get("cell_trees", {}).pop("min_leaf_rows", None)
    for learner, most in FORMAT_1_DEPTHS.items():
        if (parameters.get(learner, {}).get("depth") or 0) > most:
            parameters[learner]["depth"] = most
    search = model.get("search", {})
    if method == "cells" and search.get("kind", "none") != "none" and "depth" in search:
        search["depth"] = [min(depth, FORMAT_1_DEPTHS["cell_trees"]) for depth in search["depth"]]
