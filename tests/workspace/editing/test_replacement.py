import pytest

from popengine.errors import PopEngineError
from popengine.inputs.questions import Question
from popengine.workspace.editing import (
    Plan,
    may_hold_counts,
    previous_census,
    propose,
    remove_level,
    review_of,
    undo_replacement,
)

CORRECTED = "name,population,men\nAlder,4100,1900\nBirch,3000,1400\nOld Mill,5000,2600\nNavy,70,65\n"


@pytest.fixture
def proposal(workspace, slug, upload):
    def proposal(files, number=0, replaces=True, year=2020, **plan):
        return propose(workspace.regions()[slug], upload(slug, **files), Plan(number, replaces, year, **plan))

    return proposal


def fates(replacement):
    return {decision.text: decision.fate for decision in replacement.decisions}


def people(region):
    units = review_of(region).census.units
    return dict(zip(units["name"], units["population"], strict=True))


def test_a_corrected_table_keeps_its_decisions_and_changes_nothing_until_applied(workspace, slug, proposal, stream):
    before = workspace.regions()[slug]
    replacement = proposal({"table": stream("corrected.csv", CORRECTED)})

    assert fates(replacement) == {
        "Code column of the boundaries: code": "kept",
        "Further counts to carry along: men": "kept",
        "Old Mill is placed in Cedar": "kept",
        "Navy is left out": "kept",
        "Source, as the report should credit it: Town hall": "unproven",
    }
    assert workspace.regions()[slug] == before
    replacement.apply(workspace, slug)
    after = workspace.regions()[slug]
    assert people(after) == {"Alder": 4100, "Birch": 3000, "Old Mill": 5000}
    assert review_of(after).census.counts["men"].sum() == 5900
    assert after.census[0].table.is_relative_to(workspace.region_file(slug).parent)


def test_what_the_new_table_lacks_is_reported(proposal, stream):
    replacement = proposal({"table": stream("short.csv", "name,population\nAlder,4100\nBirch,3000\nOld Mill,5000\n")})

    absent = {text for text, fate in fates(replacement).items() if fate == "absent"}
    assert absent == {"Further counts to carry along: men", "Navy is left out"}
    assert review_of(replacement.after).people == 12_100


def test_a_match_follows_its_boundary_when_the_new_file_numbers_them_differently(proposal, boundaries):
    replacement = proposal({"boundaries": boundaries(code=["1", "2", "3"], name=["Cedar", "Alder", "Birch"])})

    assert replacement.after.census[0].matches == {"Old Mill": ("1",)}
    assert review_of(replacement.after).people == 12_000


def test_a_column_that_is_gone_is_worked_out_anew(proposal, boundaries):
    replacement = proposal({"boundaries": boundaries(name=["Alder", "Birch", "Cedar"])})

    assert fates(replacement)["Code column of the boundaries: code"] == "absent"
    assert replacement.after.census[0].matches == {"Old Mill": ("Cedar",)}
    assert not may_hold_counts(replacement.after.census[0].boundaries)


@pytest.mark.parametrize(("keeps_table", "total"), [(True, 12_000), (False, 6_600)])
def test_boundaries_with_counts_take_either_file(proposal, boundaries, keeps_table, total):
    shapes = boundaries(code=["1", "2", "3"], name=["Alder", "Birch", "Cedar"], population=[1100, 2000, 3500])
    replacement = proposal({"boundaries": shapes}, keeps_table=keeps_table)

    assert may_hold_counts(replacement.after.census[0].boundaries)
    assert review_of(replacement.after).people == total


@pytest.mark.parametrize(("same_layout", "total"), [(False, 12_100), (True, 12_100_000)])
def test_a_multiplier_is_carried_only_on_the_planners_word(workspace, slug, proposal, stream, same_layout, total):
    workspace.change_region(slug, lambda region: region.changed(census=[dict(region.census[0]) | {"unit": 1000}]))
    replacement = proposal({"table": stream("corrected.csv", CORRECTED)}, same_layout=same_layout)

    assert review_of(replacement.after).people == total
    assert fates(replacement)["Unit of the counts: Thousands"] == ("kept" if same_layout else "unproven")


def test_a_question_is_answered_before_the_change(proposal, stream):
    text = "name,a,b\nAlder,4100,3900\nBirch,3000,3300\nOld Mill,5000,4700\n"
    obstacle = proposal({"table": stream("two.csv", text)}).obstacle
    assert isinstance(obstacle, Question) and obstacle.key == "population"

    replacement = proposal({"table": stream("two.csv", text)}, answers={"population": "b"})
    assert replacement.obstacle is None and review_of(replacement.after).people == 11_900


def test_undoing_twice_loses_nothing_and_older_files_go(workspace, slug, proposal, stream):
    first = workspace.regions()[slug]
    proposal({"table": stream("second.csv", CORRECTED)}, year=2021).apply(workspace, slug)
    second = workspace.regions()[slug]

    undo_replacement(workspace, slug)
    assert workspace.regions()[slug] == first and review_of(first).people == 12_000
    undo_replacement(workspace, slug)
    assert workspace.regions()[slug] == second

    proposal({"table": stream("third.csv", CORRECTED)}).apply(workspace, slug)
    assert previous_census(workspace, slug).census == second.census
    assert {path.name for path in workspace.folder.rglob("*.csv")} == {"second.csv", "third.csv"}


def test_a_level_is_added_where_asked_and_its_removal_undone(workspace, slug, proposal, boundaries):
    towns = workspace.regions()[slug].census[0]
    proposal({"boundaries": boundaries("county.geojson", name=["Shire"])}, replaces=False).apply(workspace, slug)
    county, finer = workspace.regions()[slug].census
    assert (county.boundaries.name, finer) == ("county.geojson", towns)

    remove_level(workspace, slug, towns)
    undo_replacement(workspace, slug)
    assert workspace.regions()[slug].census == (county, towns)


def test_a_preview_of_a_census_that_has_since_changed_is_refused(workspace, slug, proposal, stream):
    replacement = proposal({"table": stream("corrected.csv", CORRECTED)})
    workspace.change_region(slug, lambda region: region.changed(census=[dict(region.census[0]) | {"counts": []}]))

    with pytest.raises(PopEngineError, match="Someone else"):
        replacement.apply(workspace, slug)
    assert replacement.upload.files()["table"].exists()
