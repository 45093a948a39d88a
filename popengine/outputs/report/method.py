"""How a grid was made, in plain words."""

import pandas as pd

from popengine import methods
from popengine.messages import _
from popengine.outputs.report.blocks import Block, Table, Text
from popengine.region.settings import MethodName
from popengine.runs.provenance import settings_of
from popengine.runs.run import Run

METHODS = {name: (method.title, method.summary) for name, method in methods.METHODS.items()}
META_MODELS, SEARCHES = methods.META_MODELS, methods.SEARCHES


def method_name(method: MethodName) -> str:
    return _(METHODS[method][0])


def method_blocks(run: Run) -> list[Block]:
    allocation = _(
        "The people of each census unit are shared among its cells by the weight that the method gives them. The"
        " method decides only where people are within a unit, never how many there are."
    )
    method = methods.METHODS[run.record.region.model.method]
    settings = settings_of(run) | {_("Software"): f"PopEngine {run.record.versions.get('popengine', '')}"}
    return [
        Text(allocation),
        *(Text(_(text)) for text in (method.summary, method.caution) if text),
        Table(pd.DataFrame(settings.items(), columns=[_("Setting"), _("Value")])),
    ]
