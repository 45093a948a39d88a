"""Open layers and reference grids, fetched for a region when the planner asks."""

# ruff: noqa: F401
from popengine.inputs.open_data.download import add_archive, download_archive, download_into_region
from popengine.inputs.open_data.download_area import DownloadArea
from popengine.inputs.open_data.network import Network
from popengine.inputs.open_data.sources import BY_HAND, SOURCES, rough_megabytes, suggested_sources
