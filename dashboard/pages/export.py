"""The Export page: the grid, the tables, the map and the report as files."""

import geopandas as gpd
import streamlit as st

from dashboard import session
from dashboard.maps import drawn_shapes, map_state
from dashboard.widgets.display import heading, section
from dashboard.widgets.downloads import download
from dashboard.widgets.uploads import read_asking, upload
from popengine.analysis.zonal import read_areas
from popengine.messages import N_, _
from popengine.outputs.export import GridOptions, check_options, every_unit, exports
from popengine.runs import Run

BUTTONS = {
    "population.tif": (N_("GeoTIFF"), N_("People per cell, for QGIS, ArcGIS and other GIS programs.")),
    "population.qml": (N_("QGIS style"), N_("Keep it beside the GeoTIFF, and QGIS shows the map's colours.")),
    "reliability.tif": (N_("Reliability"), N_("How far each cell may be off, in per cent. Always the whole grid.")),
    "report.pdf": (N_("PDF"), N_("To print or send.")),
    "report.docx": (N_("Word"), N_("To edit.")),
    "report.html": (N_("Web page"), N_("One file that opens in any browser, with no internet.")),
    "map.png": (N_("Map picture"), N_("A PNG with a legend and a scale bar, for slides.")),
    "units.xlsx": (N_("Excel"), N_("With a sheet that says where the figures came from.")),
    "units.csv": (N_("CSV"), N_("Opens in Excel with codes and Chinese names intact.")),
    "units.gpkg": (N_("GeoPackage"), N_("With boundaries, for GIS programs.")),
    "units.shp.zip": (N_("Shapefile"), N_("With boundaries, zipped, for older GIS programs.")),
    "cells.parquet": (N_("Cells as GeoParquet"), N_("A point for each cell, with its people.")),
    "results.duckdb": (N_("DuckDB database"), N_("Every table of the run. It needs a recent DuckDB.")),
    "tables.zip": (N_("Tables as Parquet"), N_("The same tables, for any other program.")),
}


def show() -> None:
    heading(_("Export"), _("Take the grid, the tables and the report with you. A large file takes a moment to start."))
    run = session.need_run()
    left, right = st.columns(2)
    with right.container(border=True):
        section(_("Report and map"), _("The verdict, map, tables, method and credits, ready to hand over."))
        _buttons(run, "report.pdf", "report.docx", "report.html", "map.png")
    with right.container(border=True):
        section(_("Census units"), _("A row for each unit, with its people, area and density."))
        _buttons(run, "units.xlsx", "units.csv", "units.gpkg", "units.shp.zip")
    with right.container(border=True):
        section(_("For analysts"), _("Every cell, for Python, R or SQL."))
        _buttons(run, "cells.parquet", "results.duckdb", "tables.zip")
    with left.container(border=True):
        section(_("Population grid"), _("People per cell. The total is kept whatever you choose."))
        if options := _grid_options(run):
            _buttons(run, "population.tif", "population.qml", "reliability.tif", options=options)


def _buttons(run: Run, *names: str, options: GridOptions | None = None) -> None:
    sources, region = exports(run, options or GridOptions()), run.record.region
    stem = f"{session.need_slug()}{'-simulated' * (region.simulated and 'simulated' not in session.need_slug())}"
    with st.container(horizontal=True):
        for name in filter(sources.__contains__, names):
            label, hint = BUTTONS[name]
            file_name = f"{stem}-{region.model.method}-{region.cell_size_m}m-{name}"
            download(_(label), file_name, sources[name], primary=name in ("population.tif", "report.pdf"), help=_(hint))


def _grid_options(run: Run) -> GridOptions | None:
    """The planner's choices, once they are complete and can be met."""
    parts = {
        N_("Everything"): None,
        N_("Census units"): _units,
        N_("Drawn shapes"): _drawn,
        N_("A file of shapes"): _file,
    }
    choose = parts[st.radio(_("Area"), list(parts), format_func=_, horizontal=True)]
    clip = choose(run) if choose else None
    systems = {N_("The grid's own"): None, N_("WGS84 longitude and latitude"): "EPSG:4326", N_("Another"): ""}
    hint = _("The grid's own keeps the cells square and equal in area. Any other shares their people among new cells.")
    crs = systems[st.radio(_("Coordinate system"), list(systems), format_func=_, horizontal=True, help=hint)]
    if crs == "":
        crs = st.text_input(_("Its code"), "EPSG:4490", help=_("EPSG:4490 is China's CGCS2000."))
    whole = st.checkbox(
        _("Whole people in every cell"),
        disabled=crs is not None,
        help=_("Rounded so that each unit still sums to its census. Only in the grid's own coordinate system."),
    )
    if choose and clip is None:
        return None
    options = GridOptions(crs, clip, whole and crs is None)
    check_options(run, options)
    return options


def _units(run: Run) -> gpd.GeoSeries | None:
    units = every_unit(run)
    labels = units["name"].where(units["name"] == units["id"], units["name"] + " (" + units["id"] + ")")
    chosen = st.multiselect(_("Units"), units.index, format_func=labels.get, placeholder=_("Type a name or a code"))
    return units.geometry[chosen] if chosen else None


def _drawn(run: Run) -> gpd.GeoSeries | None:
    if drawings := map_state(session.need_slug()).drawings:
        return drawn_shapes(drawings)
    st.info(_("Draw a shape on the Map page first."))
    return None


def _file(run: Run) -> gpd.GeoSeries | None:
    path = upload(_("Polygons"), "clip")
    features = read_asking(read_areas, path) if path else None
    return None if features is None else features.geometry
