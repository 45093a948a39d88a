"""One small real download from each publisher. These run only with POPENGINE_LIVE=1."""

import os

import pytest
import shapely

from popengine.inputs.layers import check_layers
from popengine.inputs.open_data import SOURCES, DownloadArea, Network, download_into_region
from popengine.region import Region

pytestmark = pytest.mark.skipif(os.environ.get("POPENGINE_LIVE") != "1", reason="Set POPENGINE_LIVE=1 to download.")

LUXEMBOURG = shapely.box(6.11, 49.60, 6.14, 49.62)
PRISTINA = shapely.box(21.15, 42.65, 21.18, 42.67)
YEREVAN = shapely.box(44.50, 40.17, 44.53, 40.19)


@pytest.mark.parametrize(
    ("name", "outline", "year"),
    [
        *((name, LUXEMBOURG, 2020) for name in SOURCES),
        *((name, PRISTINA, year) for name in ("WorldPop", "night_lights") for year in (2011, 2020)),
        ("elevation", YEREVAN, 2020),
    ],
)
def test_a_source_covers_a_small_area(name, outline, year, tmp_path):
    regions = [Region(name="Live", census=[{"boundaries": tmp_path / "unused.gpkg"}])]
    area = DownloadArea.of(outline, year)

    download_into_region(area, [name], Network(), tmp_path, lambda change: regions.append(change(regions[-1])))

    [check] = check_layers(regions[-1], outline)
    assert check.error is None and check.covered > 0.9
