"""The part of the grid to export and its form, with a preview of what the GeoTIFF will hold."""

from dataclasses import replace

import geopandas as gpd
import streamlit as st

from dashboard import session
from dashboard.maps import ACCENT, drawn_shapes, grid_layer, map_state, shape_layer, show_map
from dashboard.widgets.display import number, plain
from dashboard.widgets.inputs import kept, kept_expander
from dashboard.widgets.uploads import read_asking, upload
from dashboard.widgets.waiting import busy
from popengine.analysis.zonal import grid_of, read_areas
from popengine.inputs.files import crs_label, local_crs_codes
from popengine.messages import N_, _
from popengine.outputs.export import GridOptions, every_unit, exported_people, file_name
from popengine.outputs.maps import raster_bounds
from popengine.runs import Run, group_grid

OWN_CRS, WGS84, ANOTHER = N_("The grid's own"), N_("WGS84 longitude and latitude"), N_("Another")
COARSER_CELLS_M = (100, 200, 250, 500, 1000, 2000)


def choose_options(run: Run) -> GridOptions | None:
    """The planner's choices, once they are complete."""
    parts = {
        N_("Everything"): lambda run: GridOptions(),
        N_("Census units"): _units,
        N_("Drawn shapes"): _drawn,
        N_("A file of shapes"): _file,
    }
    clip = parts[kept(st.radio, "export/area")(_("Area"), parts, format_func=_, horizontal=True)](run)
    crs = _choose_crs(run)
    whole = kept(st.checkbox, "export/whole")(
        _("Whole people in every cell"),
        disabled=crs is not None,
        help=_("Rounded so that each unit still sums to its census. Only in the grid's own coordinate system."),
    )
    cell_size_m, min_people = _choose_publishing(run)
    if clip is None:
        return None
    return replace(
        clip,
        crs=crs,
        whole_numbers=whole and crs is None,
        who=session.who(),
        cell_size_m=cell_size_m,
        min_people=min_people,
    )


def show_preview(run: Run, options: GridOptions) -> None:
    with busy(_("Counting people")):
        layers, people = [grid_layer(group_grid(run, options.who))], exported_people(run, options)
    if options.clip is not None:
        area = gpd.GeoSeries([options.clip.make_valid().union_all()], crs=options.clip.crs)
        layers.append(shape_layer(area, colour=ACCENT, weight=3))
    name = "**" + plain(file_name(run, "population.tif", options)) + "**"
    st.caption(_("{file} will hold {people} people.", file=name, people=number(people)))
    if options.cell_size_m or options.min_people:
        st.caption(_("The preview shows the run's own cells."))
    show_map(f"export:{session.need_slug()}", layers, height=300, focus=layers[-1].bounds if layers[1:] else None)


def _choose_publishing(run: Run) -> tuple[int | None, int | None]:
    """A coarser cell size and a smallest count, each None if it is not wanted."""
    own_m = run.record.region.cell_size_m
    with kept_expander(_("For publishing"), "export/publishing"), st.container(horizontal=True):
        size_m = kept(st.selectbox, "export/cell-size")(
            _("Cell size"),
            [0, *(size for size in COARSER_CELLS_M if size > own_m)],
            format_func=lambda size: f"{size or own_m:,} m",
        )
        smallest = kept(st.number_input, "export/smallest")(
            _("Smallest count in a cell"),
            min_value=1,
            value=None,
            placeholder=_("No minimum"),
            help=_("Smaller counts are moved to cells nearby. The total is kept."),
        )
    return size_m or None, smallest


def _choose_crs(run: Run) -> str | None:
    hint = _("The grid's own keeps the cells square and equal in area. Any other shares their people among new cells.")
    system = kept(st.radio, "export/crs")(
        _("Coordinate system"), [OWN_CRS, WGS84, ANOTHER], format_func=_, horizontal=True, help=hint
    )
    if system == ANOTHER:
        return kept(st.text_input, "export/code")(_("Its code"), _local_crs(run))
    return "EPSG:4326" if system == WGS84 else None


@st.cache_data(show_spinner=False, hash_funcs=session.BY_FOLDER)
def _local_crs(run: Run) -> str:
    """In China CGCS2000, which offices there ask for; elsewhere the most local projection."""
    codes = local_crs_codes(raster_bounds(run.grid))
    return "EPSG:4490" if codes and "CGCS2000" in crs_label(codes[0]) else next(iter(codes), "")


def _units(run: Run) -> GridOptions | None:
    units = every_unit(run)
    units.index = units["level"].astype(str) + ":" + units["id"]
    labels = units["name"].where(units["name"] == units["id"], units["name"] + " (" + units["id"] + ")").to_dict()
    chosen = kept(st.multiselect, "export/units")(
        _("Units"), labels, format_func=labels.__getitem__, placeholder=_("Type a name or a code")
    )
    if not chosen:
        return None
    name = units.loc[chosen, "name"].iloc[0] if len(chosen) == 1 else _("{count} units", count=len(chosen))
    return GridOptions(clip=units.geometry[chosen].reset_index(drop=True), clip_name=name)


def _drawn(run: Run) -> GridOptions | None:
    if drawings := map_state(session.need_slug()).drawings:
        return GridOptions(clip=drawn_shapes(drawings), clip_name=_("Drawn shapes"))
    st.info(_("Draw a shape on the Map page first."))
    return None


def _file(run: Run) -> GridOptions | None:
    if (path := upload(_("Polygons"), "clip")) is None:
        return None
    features = read_asking(lambda path, **answers: read_areas(path, grid_of(run), **answers), path)
    return None if features is None else GridOptions(clip=features.geometry, clip_name=path.stem)
