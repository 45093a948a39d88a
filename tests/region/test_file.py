import random
import re

import pytest

from popengine import PopEngineError, read_region, write_region
from popengine.methods.refusals import refuse_unused_settings

LEVEL = 'name = "玉溪"\n[[census]]\n'


@pytest.fixture
def typed(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "region.toml").write_text(text, encoding=encoding, newline="\r\n")
        return read_region(tmp_path)

    return read


def test_a_file_typed_on_windows(typed, tmp_path):
    region = typed(LEVEL + "boundaries = 'data\\towns.zip'\ncrs = 4490\n[model.area]\nunits = [5304]", "utf-8-sig")
    assert region.census[0].boundaries == tmp_path / "data" / "towns.zip"
    assert (region.census[0].crs, region.model.area.units) == ("4490", ("5304",))


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (LEVEL + r'boundaries = "data\towns.zip"', "utf-8", "boundaries: .* with /"),
        (LEVEL + r'boundaries = "data\villages.zip"', "utf-8", "line 3.* with /"),
        (LEVEL + r'boundaries = "C:\Users\a.zip"', "utf-8", "line 3.* with /"),
        (LEVEL + 'boundaries = "a.zip"', "gbk", "saved as UTF-8"),
        (LEVEL + 'boundarys = "a.zip"', "utf-8", "boundarys"),
        ("format = 99", "utf-8", "newer PopEngine"),
        (LEVEL + 'boundaries = "a.zip"\n[model]\nlayers = ["raods"]', "utf-8", "no layer called raods"),
    ],
)
def test_a_mistake_is_named(text, encoding, message, typed):
    with pytest.raises(PopEngineError, match=message):
        typed(text, encoding).used_layers()


COMMENTED = """# The office's own notes
name = "Yuxi"  # as on the map
cell_size_m = 100  # the default, said aloud

[[census]]  # counties
boundaries = "counties.gpkg"

[[census]]
boundaries = 'data\\villages.zip'  # from the survey
matches = { a = ["1"] }

# Layers, best first
[layers.roads]
kind = "roads"  # 2019
path = "roads.gpkg"

# Bought from the province
[layers.lights]
kind = "activity"
path = "lights.tif"

[references]
WorldPop = "worldpop.tif"  # unconstrained

[model]
search.kind = "grid"  # slow
"""


def _level(region, **changes):
    return region.changed(census=(region.census[0], region.census[1].model_copy(update=changes)))


EDITS = [
    lambda region: region.changed(name="玉溪", year=2020),
    lambda region: region.changed(year=None),
    lambda region: _level(region, population="常住人口", matches={"a": ("1",), "b c": ("2", "3")}),
    lambda region: _level(region, population=None, matches={}, rows={"year": "2020"}),
    lambda region: region.changed(
        layers=region.layers | {"夜 光": {"kind": "activity", "path": region.census[0].boundaries}}
    ),
    lambda region: region.changed(references=region.references | {"Other": {"path": region.census[0].boundaries}}),
    lambda region: region.with_settings(seed=3, parameters={"xgboost": {"trees": 5}}),
    lambda region: region.with_settings(search={"kind": "grid", "seconds": 5}, area={"units": ["1"]}),
]
REMOVALS = [
    lambda region: region.changed(layers=dict(list(region.layers.items())[1:])),
    lambda region: region.changed(
        layers={name.replace("road", "street"): layer for name, layer in region.layers.items()}
    ),
    lambda region: region.changed(census=(region.census[1], region.census[0], region.census[1])),
    lambda region: region.changed(
        references={name: {**dict(one), "year": 2020} for name, one in region.references.items()}
    ),
    lambda region: region.changed(model={}, references={}),
]


@pytest.mark.parametrize("edits", [EDITS, EDITS + REMOVALS])
def test_any_series_of_edits_reads_back_and_keeps_the_comments(edits, typed, tmp_path):
    for seed in range(20):
        region = typed(COMMENTED, "utf-8-sig")
        for edit in random.Random(seed).choices(edits, k=6):
            write_region(region := edit(region), tmp_path / "region.toml")
            assert (saved := read_region(tmp_path)) == region and list(saved.layers) == list(region.layers)
        kept = re.findall("#.*", (tmp_path / "region.toml").read_text(encoding="utf-8"))
        assert kept == re.findall("#.*", COMMENTED) if edits is EDITS else "# as on the map" in kept


def test_a_format_1_file_keeps_its_meaning_and_can_still_be_run(typed, tmp_path):
    model = """
    [model]
    road_radius_m = 300
    parameters.cell_trees = { depth = 9, trees = 50 }
    search = { kind = "grid", depth = [3, 12] }"""
    region = typed(f'format = 1\n{LEVEL}boundaries = "a.zip"  # kept{model}')
    assert "-" in region.census[0].zero_marks
    assert (region.model.parameters["cell_trees"].depth, region.model.search.depth) == (6, (3, 6))
    refuse_unused_settings(region.model)
    write_region(region, tmp_path / "region.toml")
    assert read_region(tmp_path) == region and "# kept" in (tmp_path / "region.toml").read_text(encoding="utf-8")
