"""What went into a grid, and who is to be credited for it."""

import pandas as pd

from popengine.messages import _
from popengine.outputs.report.blocks import Block, Points, Table, Text
from popengine.runs.provenance import input_files
from popengine.runs.run import Run


def credits(run: Run) -> list[str]:
    """The credit lines of a run's inputs, each once."""
    return list(dict.fromkeys(credit for _role, _path, credit in input_files(run) if credit))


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
