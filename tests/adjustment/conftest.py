import geopandas as gpd
import numpy as np
import pytest
import shapely


@pytest.fixture(scope="session")
def sites(small_run):
    """Seeded squares of 60 to 400 m on inhabited cells, which do not overlap and often cross a border."""
    cells = small_run.sql("SELECT x, y FROM cells WHERE people > 5 ORDER BY row, col").to_numpy()

    def sites(seed, count):
        rng, squares = np.random.default_rng(seed), []
        while len(squares) < count:
            centre = shapely.Point(rng.choice(cells) + rng.uniform(-50, 50, 2))
            square = shapely.affinity.rotate(
                centre.buffer(rng.uniform(30, 200), cap_style="square"), rng.uniform(0, 90)
            )
            if not any(square.intersects(other) for other in squares):
                squares.append(square)
        return gpd.GeoDataFrame(geometry=squares, crs=small_run.record.crs)

    return sites
