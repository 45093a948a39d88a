import geopandas as gpd
import pytest
from shapely import box

from popengine.errors import PopEngineError
from popengine.region import CensusLevel, Region
from popengine.workspace.editing import review_of, with_level_keys


def test_only_a_change_to_the_same_key_is_refused(workspace, slug):
    region = workspace.regions()[slug]
    seen = region.census[0]
    theirs = with_level_keys(region, 0, seen, {"credit": "Their office"})

    both = with_level_keys(theirs, 0, seen, {"basis": "resident"}).census[0]
    assert (both.credit, both.basis) == ("Their office", "resident")
    with pytest.raises(PopEngineError, match="Someone else"):
        with_level_keys(theirs, 0, seen, {"credit": "Our office"})


def test_choosing_the_other_of_two_like_layers_gives_its_own_people(tmp_path):
    shapes, file = [box(10, 5, 10.01, 5.01), box(10.01, 5, 10.02, 5.01)], tmp_path / "both.gpkg"
    for layer, people in (("first", [1200, 3400]), ("second", [1500, 3900])):
        gpd.GeoDataFrame({"name": ["Alder", "Birch"], "population": people}, geometry=shapes, crs=4326).to_file(
            file, layer=layer
        )
    first = Region(name="Towns", census=(CensusLevel(boundaries=file, layer="first"),))
    second = with_level_keys(first, 0, first.census[0], {"layer": "second"})

    assert [review_of(region).people for region in (first, second)] == [4600, 5400]
