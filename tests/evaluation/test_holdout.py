from dataclasses import replace

import numpy as np
import pytest

from popengine import read_region
from popengine.evaluation.holdout import hidden_groups, hold_out
from popengine.methods import METHODS
from popengine.methods.visible_counts import visible_counts
from tests.toys import squares, study_of, toy_region


@pytest.mark.parametrize("method", ["cells", "forest"])
def test_how_people_are_split_among_hidden_units_changes_no_estimate_for_them(small_region, method):
    region = read_region(small_region)
    study, census = study_of(region)
    methods = {method: METHODS[method].load()(study, region.model)}
    first = hold_out(study, census, methods, 0)
    hidden, people = first.group == 2, census.units.population.to_numpy().copy()
    people[hidden] = np.roll(people[hidden], 1)
    second = hold_out(study, replace(census, units=census.units.assign(population=people)), methods, 0)
    np.testing.assert_array_equal(first.estimates[method][hidden], second.estimates[method][hidden])
    assert first.estimates[method][hidden].sum() == pytest.approx(people[hidden].sum())


def test_one_level_gets_groups_of_about_eight_neighbours(tmp_path):
    census = study_of(toy_region(tmp_path, squares(8), range(64)))[1]
    group, made = hidden_groups(census)
    assert made and (np.bincount(group) == 8).all()
    assert (census.units.dissolve(group).geom_type == "Polygon").all()


def test_a_parent_whose_units_are_hidden_is_one_row(small_region):
    census = study_of(read_region(small_region))[1]
    inside = (census.units.parent == 0).to_numpy()
    counts = visible_counts(census, np.where(inside, 0, -1))
    rows = counts.members.toarray()[:, inside]
    assert rows.any(axis=1).sum() == rows.all(axis=1).sum() == 1
    assert counts.people[counts.finest].sum() == census.units.population.sum()
