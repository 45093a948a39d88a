import shutil

import numpy as np
import pytest

from popengine import adjust, pipeline
from popengine.analysis.explain import explain_cell, people_text
from popengine.methods import METHODS
from popengine.region import read_region

FEW_TREES = {"trees": 8}
QUICK = {
    "popse": {
        "learners": ["random_forest", "adaboost"],
        "parameters": dict.fromkeys(["random_forest", "adaboost"], FEW_TREES),
    },
    "yuxi": {"learners": ["lightgbm"], "parameters": {"lightgbm": FEW_TREES}, "poi_radii_m": [300]},
}


def multiplied_out(explanation):
    people = explanation.steps[0].people
    for step in explanation.steps[1:]:
        people = people * step.factor + step.added
        assert step.people == pytest.approx(people)
    return people


def explain_at(run, boxes, x, y):
    point = boxes((x, y, x + 1, y + 1)).centroid.to_crs(4326).iloc[0]
    return explain_cell(run, point.x, point.y)


@pytest.mark.parametrize("method", METHODS)
def test_the_steps_of_random_cells_multiply_out_to_their_people(method, small_region, small_run, tmp_path):
    region = read_region(small_region).with_settings(method=method, **QUICK.get(method, {}))
    run = small_run if region == small_run.record.region else pipeline.run(region, tmp_path / "run")
    cells = run.sql(
        """SELECT lon, lat, cells.people, count(*) > 1 AS shared FROM cells JOIN cell_units USING (row, col)
        GROUP BY ALL ORDER BY ALL"""
    )
    chosen = cells.sample(frac=1, random_state=0).groupby([cells.people > 0, "shared"]).head(2)
    census = run.sql("SELECT population FROM units ORDER BY unit").population
    texts = []
    for lon, lat, people, _shared in chosen.itertuples(index=False):
        explanation = explain_cell(run, lon, lat)
        texts += [step.text for step in explanation.steps] + explanation.notes

        assert explanation.steps[0].people == census[explanation.unit]
        assert multiplied_out(explanation) == pytest.approx(people, rel=1e-4)
        assert any(line.startswith("Buildings: ") for line in explanation.contents)
    assert ("Buildings in the cell" in texts) == METHODS[method].learns
    assert not [text for text in texts if "holds no model" in text or "gave the cell no weight" in text]


def test_a_border_cell_worked_by_hand(plain_run, boxes):
    explanation = explain_at(plain_run, boxes, 1020, 450)
    steps = explanation.steps

    assert steps[0].text == "Counted in the census unit <b>x</b>"
    assert [step.people for step in steps[:4]] == pytest.approx([4000, 100, 50, 55])
    assert "=1+1" in steps[3].text
    assert multiplied_out(explanation) == pytest.approx(explanation.people)


def test_a_correction_is_the_last_step(plain_run, boxes, tmp_path):
    run = adjust(plain_run, tmp_path / "run", empty=boxes((0, 0, 525, 1000)))
    emptied, raised = (explain_at(run, boxes, x, 450) for x in (250, 750))

    assert (emptied.people, multiplied_out(emptied)) == (0, 0)
    assert raised.steps[-1].factor == pytest.approx(2, rel=0.03)
    assert multiplied_out(raised) == pytest.approx(raised.people)


def test_a_place_with_no_figure_says_why(plain_region, boxes, tmp_path):
    run = pipeline.run(plain_region.with_settings(area={"units": ["007"]}), tmp_path / "run", validate=False)

    assert "红星村, but outside the part" in explain_at(run, boxes, 2000, 500).notes[0]
    assert "outside the census" in explain_at(run, boxes, 9000, 500).notes[0]


def test_it_still_multiplies_out_when_the_layers_are_gone(small_region, tmp_path):
    folder = shutil.copytree(small_region.parent, tmp_path / "region")
    region = read_region(folder).with_settings(layers=["buildings"])
    run = pipeline.run(region, tmp_path / "run", validate=False)
    region.layers["buildings"].path.unlink()
    lon, lat, people = run.sql("SELECT lon, lat, people FROM cells ORDER BY people DESC LIMIT 1").to_numpy(float)[0]
    explanation = explain_cell(run, lon, lat)

    assert multiplied_out(explanation) == pytest.approx(people, rel=1e-4)
    assert "has changed or moved" in explanation.notes[0]


def test_few_people_keep_their_decimals():
    assert list(map(people_text, np.array([1291.4, 9.44, 0.0316, 0]))) == ["1,291", "9.44", "0.0316", "0"]
