import pytest
import rasterio

from popengine.analysis.zonal import count_people
from popengine.runs import group_counts, group_grid, group_label, group_note, group_total

WHO = "六十岁以上"


def test_a_groups_grid_total_and_counts_agree_with_the_census(plain_run, boxes):
    with rasterio.open(group_grid(plain_run, WHO)) as raster:
        assert raster.read(1, masked=True).sum(dtype=float) == pytest.approx(2105)
    assert group_total(plain_run, WHO) == pytest.approx(2105)
    counts = group_counts(count_people(plain_run, boxes((0, 0, 1250, 1000), (1500, 0, 2000, 1000))), WHO)
    assert counts["people"].tolist() == pytest.approx([105 + 1000, 0])
    assert "the 3 units of census level 2" in group_note(plain_run, WHO)


def test_a_columns_name_is_made_plain():
    assert group_label("aged_0_14") == "Aged 0–14"
