"""Make popengine/inputs/sea.parquet from OpenStreetMap's coastline. Needs `pip install roaring-landmask`."""

from itertools import product

import numpy as np
import pyarrow as pa
import shapely
from pyarrow import parquet
from roaring_landmask import LandmaskProvider, Shapes

from popengine.inputs.coastline import LATITUDES, SEA, STEPS_PER_DEGREE, square_number
from popengine.inputs.files.polygons import repaired

TOLERANCE_DEGREES = 0.0007
LEAST_ISLAND_SQUARE_DEGREES = 4e-6

land = shapely.get_parts(shapely.from_wkb(Shapes.wkb(LandmaskProvider.Osm)))
land = land[shapely.area(land) > LEAST_ISLAND_SQUARE_DEGREES]
tree, rows = shapely.STRtree(land), []
for south, west in product(LATITUDES, range(-180, 180)):
    square = shapely.box(west, south, west + 1, south + 1)
    near = shapely.clip_by_rect(land[tree.query(square)], west - 0.1, south - 0.1, west + 1.1, south + 1.1)
    sea = square.difference(shapely.union_all(repaired(near)).simplify(TOLERANCE_DEGREES))
    for polygon in shapely.get_parts(shapely.set_precision(sea, 1 / STEPS_PER_DEGREE)):
        for number, ring in enumerate(shapely.get_rings(polygon)):
            x, y = np.round((shapely.get_coordinates(ring)[:-1] - (west, south)) * STEPS_PER_DEGREE).astype(int).T
            steps = {"dx": np.diff(x, prepend=0), "dy": np.diff(y, prepend=0)}
            rows.append({"square": square_number(west, south), "is_hole": number > 0, **steps})
steps = pa.list_(pa.int16())
schema = pa.schema({"square": pa.int32(), "is_hole": pa.bool_(), "dx": steps, "dy": steps})
table = pa.Table.from_pylist(rows, schema).replace_schema_metadata({"credit": "© OpenStreetMap contributors (ODbL)"})
parquet.write_table(table, SEA, row_group_size=5000, compression="zstd", compression_level=19)
