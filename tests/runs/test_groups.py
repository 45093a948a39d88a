import pytest
import rasterio

from popengine.analysis.zonal import count_people
from popengine.runs.groups import group_counts, group_grid, group_note, group_total

WHO = "aged_65_plus"


def test_a_groups_grid_total_and_counts_agree_with_the_census(small_run):
    units = small_run.shapes()
    with rasterio.open(group_grid(small_run, WHO)) as raster:
        assert raster.read(1, masked=True).sum(dtype=float) == pytest.approx(units[WHO].sum(), rel=1e-5)
    assert group_total(small_run, WHO) == pytest.approx(units[WHO].sum())
    counts = group_counts(count_people(small_run, units.geometry[:3]), WHO)
    assert counts["people"].to_numpy() == pytest.approx(units[WHO][:3], rel=1e-5)
    assert f"the {len(units)} units of census level 2" in group_note(small_run, WHO)
