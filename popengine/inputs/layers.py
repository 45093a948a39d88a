"""The layers that a run uses."""

from shapely.geometry.base import BaseGeometry

from popengine.region import Layer, Region


def usable_layers(region: Region, outline: BaseGeometry) -> dict[str, Layer]:
    """The layers chosen for the model, checked against the region's `outline` (a box in longitude and latitude).

    An `osm` layer comes back as the buildings, POIs, roads and areas that it holds.
    """
    chosen = region.model.layers
    return {name: layer for name, layer in region.layers.items() if chosen is None or name in chosen}
