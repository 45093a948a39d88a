"""How a grid was made: its method, its inputs with their credits, and the decisions on its census."""

import pandas as pd

from popengine.messages import _
from popengine.methods import METHODS
from popengine.outputs.report.blocks import Block, Points, Table, Text
from popengine.runs.provenance import input_files, settings_of
from popengine.runs.run import Run


def method_blocks(run: Run) -> list[Block]:
    allocation = _(
        "The people of each census unit are shared among its cells by the weight that the method gives them. The"
        " method decides only where people are within a unit, never how many there are."
    )
    method = METHODS[run.record.region.model.method]
    settings = settings_of(run) | {_("Software"): f"PopEngine {run.record.versions.get('popengine', '')}"}
    return [
        Text(allocation),
        *(Text(_(text)) for text in (method.summary, method.caution) if text),
        Table(pd.DataFrame(settings.items(), columns=[_("Setting"), _("Value")])),
    ]


def source_blocks(run: Run) -> list[Block]:
    rows = [(role, path.name, credit) for role, path, credit in input_files(run)]
    return [
        Table(
            pd.DataFrame(rows, columns=[_("Input"), _("File"), _("Credit")], dtype="string").dropna(axis=1, how="all")
        )
    ]


def decision_blocks(run: Run) -> list[Block]:
    if not run.record.decisions:
        return [Text(_("The census was read as it stood: nothing was repaired, left out or matched by hand."))]
    return [Points([("note", decision) for decision in run.record.decisions])]
