"""What went into a grid, and who is to be credited for it."""

from pathlib import Path

import pandas as pd

from popengine.messages import _
from popengine.outputs.report.blocks import Block, Points, Table, Text
from popengine.runs.run import Run


def credits(run: Run) -> list[str]:
    """The credit lines of a run's inputs, each once."""
    return list(dict.fromkeys(credit for _role, _path, credit in _inputs(run) if credit))


def source_blocks(run: Run) -> list[Block]:
    rows = [(role, path.name, credit) for role, path, credit in _inputs(run)]
    return [
        Table(
            pd.DataFrame(rows, columns=[_("Input"), _("File"), _("Credit")], dtype="string").dropna(axis=1, how="all")
        )
    ]


def decision_blocks(run: Run) -> list[Block]:
    if not run.record.decisions:
        return [Text(_("The census was read as it stood: nothing was repaired, left out or matched by hand."))]
    return [Points([("note", decision) for decision in run.record.decisions])]


def byline(run: Run) -> str:
    """Whom a grid counts and when, which every output must say."""
    region = run.record.region
    parts = [
        _("Simulated data") if region.simulated else None,
        _("Census of {year}", year=region.year) if region.year else None,
        _(run.record.basis) if run.record.basis else None,
        _("{size:,} m cells", size=region.cell_size_m),
        _("Made on {date}", date=run.record.created.astimezone().date().isoformat()),
    ]
    return " · ".join(filter(None, parts))


def _inputs(run: Run) -> list[tuple[str, Path, str | None]]:
    region = run.record.region
    census = [
        (_("Census, level {number}", number=number), path, level.credit)
        for number, level in enumerate(region.census, 1)
        for path in filter(None, [level.table, level.boundaries])
    ]
    layers = [(_("Layer: {name}", name=name), layer.path, layer.credit) for name, layer in region.used_layers().items()]
    grids = [(_("Reference: {name}", name=name), grid.path, grid.credit) for name, grid in region.references.items()]
    return census + layers + grids
