import numpy as np
import pytest

from popengine.inputs.files.transformers import reprojected, reprojection

ALBERS = "+proj=aea +lat_1=25 +lat_2=47 +lon_0=105 +datum=WGS84"


@pytest.mark.parametrize(
    ("source", "target", "window"),
    [
        ("EPSG:4326", ALBERS, (108, 25, 114, 30)),
        ("EPSG:4326", ALBERS, (73, 18, 135, 54)),
        ("EPSG:4547", ALBERS, (4e5, 3e6, 6e5, 3.2e6)),
        ("EPSG:32760", "EPSG:4326", (7e5, 8e6, 9e5, 8.2e6)),
    ],
)
def test_a_reprojection_agrees_with_proj_in_and_around_its_window(source, target, window):
    low, high = np.reshape(window, (2, 2))
    xy = np.random.default_rng(0).uniform(1.2 * low - 0.2 * high, 1.2 * high - 0.2 * low, (2000, 2))
    tenth_of_a_mm = 1e-9 if target == "EPSG:4326" else 1e-4
    moved = reprojection(source, target, window)(xy)
    np.testing.assert_allclose(moved, reprojected(xy, source, target), rtol=0, atol=tenth_of_a_mm)
