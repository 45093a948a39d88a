"""The layers and reference grids of a region, read and checked."""

# ruff: noqa: F401
from popengine.inputs.files.rasters import is_raster
from popengine.inputs.layers.attributes import is_land_survey
from popengine.inputs.layers.building_uses import HOME_GROUPS, use_groups
from popengine.inputs.layers.detection import (
    classes_of,
    clipped,
    column_names,
    reference_name,
    suggest_layer,
    suggested_name,
    uploaded_path,
)
from popengine.inputs.layers.inspection import NEARLY_ALL, Inspection, check_layers, inspect
from popengine.inputs.layers.raster_layers.population_units import holds_people
from popengine.inputs.layers.usable import offset_question
