"""The layers and reference grids that a run uses."""

from contextlib import suppress
from pathlib import Path

from shapely.geometry.base import BaseGeometry

from popengine.inputs.files.datum import CHINA
from popengine.inputs.layers.attributes import LAND_SURVEY_BUILT, LAND_SURVEY_WATER, is_land_survey
from popengine.inputs.layers.offsets import find_offset
from popengine.inputs.layers.osm import osm_layers
from popengine.inputs.layers.raster_layers import usable_raster
from popengine.inputs.layers.raster_layers.legends import with_legend
from popengine.inputs.questions import Question
from popengine.region import Layer, Reference, Region
from popengine.region.layers import RASTER_KINDS

_APPLIED = {"layer": None, "crs": None, "nodata": None, "density": False}


def usable_layers(region: Region, outline: BaseGeometry) -> dict[str, Layer]:
    """The layers chosen for the model, checked against the region's `outline` (a box in longitude and latitude).

    An `osm` layer comes back as the buildings, POIs, roads and areas that it holds, and a raster as one plain file.
    """
    layers: dict[str, Layer] = {}
    for name, layer in region.used_layers().items():
        for part, usable in usable_parts(layer, outline).items():
            label = f"{name}_{part}" if part else name
            while part and label in region.layers:
                label += "_"
            layers[label] = usable
    return layers


def require_answers(region: Region, outline: BaseGeometry) -> None:
    """Raise the first open question about the layers. A new run calls this, and a finished one does not."""
    for layer in region.used_layers().values():
        with_legend(layer, outline)
        if layer.kind == "population":
            usable_raster(layer, outline)
    if offset := offset_question(region, outline):
        raise offset[1]


def offset_question(region: Region, outline: BaseGeometry) -> tuple[Path, Question] | None:
    """A file whose `datum` must be settled before a run, with the question."""
    return find_offset(region, usable_layers(region, outline), outline) if CHINA.contains(outline.centroid) else None


def usable_parts(layer: Layer, outline: BaseGeometry) -> dict[str, Layer]:
    """What one layer gives the model. A layer that is not split has one part, with no name."""
    if layer.kind == "osm":
        return osm_layers(layer, outline)
    if layer.kind in RASTER_KINDS:
        with suppress(Question):  # which `require_answers` asks
            layer = with_legend(layer, outline)
        try:
            path = usable_raster(layer, outline)
        except Question:  # A finished run has read it as counts.
            path = usable_raster(layer.model_copy(update={"density": False}), outline)
        layer = layer.model_copy(update={"path": path, **_APPLIED})
    layer = with_land_survey_preset(layer)
    return {"": layer.model_copy(update={"empty": layer.empty or ()})}


def usable_references(region: Region, outline: BaseGeometry, people: float | None = None) -> dict[str, Reference]:
    """The reference grids as plain files of people per cell. `people` is the census total inside `outline`."""
    return {
        name: reference.model_copy(update={"path": usable_raster(reference, outline, people), **_APPLIED})
        for name, reference in region.references.items()
    }


def with_land_survey_preset(layer: Layer) -> Layer:
    """A 三调 layer covers all land, so without its built classes it would mark people everywhere."""
    if layer.kind == "areas" and is_land_survey(layer.category) and layer.built is None:
        return layer.model_copy(update={"built": LAND_SURVEY_BUILT, "empty": layer.empty or LAND_SURVEY_WATER})
    return layer
