"""Why one cell got its weight."""

import numpy as np
import pandas as pd

from popengine.inputs.files.transformers import transformer
from popengine.methods.cells.model import CellModel
from popengine.methods.explanations import WHOLE, every_prediction, shap_values, typical_rows
from popengine.runs.covariates import study_of
from popengine.runs.run import Run

BACKGROUND_CELLS = 64


def explain_cell(run: Run, lon: float, lat: float) -> pd.DataFrame | None:
    """Each covariate's `value` and `shap`, in ln weight, or None where a `cells` model gave a place no weight."""
    if "curves" not in run.tables:
        return None
    study = study_of(run)
    model = CellModel.from_tables({name: run.sql("FROM query_table(?)", name) for name in CellModel.TABLES})
    x, y = transformer("EPSG:4326", run.record.crs).transform(lon, lat)
    for tile in study.tiles:
        col, row = np.floor(~tile.transform @ (x, y))
        if 0 <= col < tile.width and 0 <= row < tile.height:
            cells = study.cells(tile)
            cell = cells.subset(cells.index == row * tile.width + col)
            if len(cell) and model.weights(cell)[0] > 0:
                return _explained(run, model, model.values(cell))
    return None


def _explained(run: Run, model: CellModel, values: np.ndarray) -> pd.DataFrame:
    sampled = run.sql("SELECT covariate, row, value FROM shap WHERE model = ?", WHOLE)
    rows = sampled.pivot(index="covariate", columns="row", values="value").loc[list(model.inputs)].to_numpy(np.float32)
    predict = every_prediction(model)
    background = rows[:, typical_rows(predict(rows)[-1], BACKGROUND_CELLS)]
    shap = shap_values(predict, values, background, np.random.default_rng(0))[-1, :, 0]
    return pd.DataFrame({"covariate": model.inputs, "value": values[:, 0], "shap": shap})
