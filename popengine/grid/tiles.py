"""The square tiles in which a grid is processed."""

from odc.geo.geobox import GeoBox
from rasterio.windows import Window

TILE_CELLS = 512


def tiles(grid: GeoBox, size: int | None = None) -> list[GeoBox]:
    """Squares of `size` cells that cover the grid, row by row."""
    size = size or TILE_CELLS
    return [
        grid[row : min(row + size, grid.height), col : min(col + size, grid.width)]
        for row in range(0, grid.height, size)
        for col in range(0, grid.width, size)
    ]


def window_of(tile: GeoBox, grid: GeoBox) -> Window:
    """Where a tile lies in a grid with the same cells."""
    col, row = ~grid.transform @ (tile.transform.c, tile.transform.f)
    return Window(round(col), round(row), tile.width, tile.height)
