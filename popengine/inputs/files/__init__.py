"""File formats and coordinate systems: archives, tables, vectors, rasters and datums."""

# ruff: noqa: F401
from popengine.inputs.files.archives import VECTOR_PARTS, save_uploads
from popengine.inputs.files.crs import crs_label, local_crs_codes
from popengine.inputs.files.datum import CHINA, DATUMS, is_ballpark
from popengine.inputs.files.file_names import YEAR_IN_NAME, year_in
from popengine.inputs.files.longitudes import continuous
from popengine.inputs.files.numbers import parse_numbers
from popengine.inputs.files.rasters import is_raster
from popengine.inputs.files.tables import TABLE_SUFFIXES, sheet_names
from popengine.inputs.files.vectors import VECTOR_SUFFIXES, layer_names
