"""Which classes of a land-cover raster are built and which are water, for the usual products."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rasterio.enums import ColorInterp
from shapely.geometry.base import BaseGeometry

from popengine.inputs.layers.raster_layers import opened_tiles, sampled_values
from popengine.inputs.questions import Question
from popengine.messages import _
from popengine.region import Layer

Colours = Mapping[int, tuple[int, ...]]


@dataclass(frozen=True)
class Legend:
    product: str
    name_pattern: str
    codes: Collection[int]
    built: tuple[int, ...]
    water: tuple[int, ...]

    def suits(self, colours: Colours) -> bool:
        """Whether a colour table draws its built class red and its water blue."""
        built, water = (colours.get(code, (0, 0, 0))[:3] for code in (self.built[-1], self.water[0]))
        return built[0] > 1.5 * max(built[1:]) and water[2] > max(1.5 * water[0], water[1])


_TENS = range(10, 101, 10)
_CCI = (*range(10, 221, 10), 11, 12, 51, 52, 61, 62, 71, 72, 81, 82, 91, 92, 121, 122, 151, 152, 153, 201, 202)
_CORINE_COUNTS = {
    11: 2,
    12: 4,
    13: 3,
    14: 2,
    21: 3,
    22: 3,
    23: 1,
    24: 4,
    31: 3,
    32: 4,
    33: 5,
    41: 2,
    42: 3,
    51: 2,
    52: 3,
}
_CORINE = [10 * group + number for group, count in _CORINE_COUNTS.items() for number in range(1, count + 1)]
_NLCD = (11, 12, 21, 22, 23, 24, 31, 41, 42, 43, 51, 52, 71, 72, 73, 74, 81, 82, 90, 95)
_CNLUCC = (11, 12, *range(21, 25), 31, 32, 33, *range(41, 47), 51, 52, 53, *range(61, 68), 99)
_CGLS = (*range(20, 101, 10), *range(111, 117), *range(121, 127), 200)

LEGENDS = (
    Legend("ESA WorldCover", "world.?cover", (*_TENS, 95), built=(50,), water=(80,)),
    Legend("Copernicus Global Land Cover", "lc100|cgls|probav", _CGLS, built=(50,), water=(80, 200)),
    Legend("GlobeLand30", "globe?land|lc030", (*_TENS, 255), built=(80,), water=(60, 255)),
    Legend("FROM-GLC", "from.?glc", _TENS, built=(80,), water=(60,)),
    Legend("ESA CCI, GLC_FCS30", "esa.?cci|lccs|glc.?fcs", (*_CCI, *range(181, 188)), built=(190,), water=(210,)),
    Legend("CLCD", "clcd", range(1, 10), built=(8,), water=(5,)),
    Legend("CNLUCC", "cnlucc", _CNLUCC, built=(51, 52), water=(41, 42, 43, 99)),
    Legend("Esri Land Cover", "esri.?(land|lulc)|io.?lulc", range(1, 12), built=(7,), water=(1,)),
    Legend("Dynamic World", "dynamic.?world", range(9), built=(6,), water=(0,)),
    Legend("MODIS IGBP", "igbp|lc.?type.?1", range(1, 18), built=(13,), water=(17,)),
    Legend("NLCD", "nlcd", _NLCD, built=(21, 22, 23, 24), water=(11,)),
    Legend("CORINE", r"corine|clc.?\d", (*_CORINE, 990, 995, 999), built=(111, 112), water=(511, 512, 521, 522, 523)),
    Legend("CORINE", r"corine|clc.?\d", range(1, 51), built=(1, 2), water=(40, 41, 42, 43, 44)),
)


def with_legend(layer: Layer, outline: BaseGeometry) -> Layer:
    """A `classes` layer with the lists that it leaves out taken from its product. Asks if it has neither."""
    if layer.kind != "classes" or (layer.built is not None and layer.empty is not None):
        return layer
    with opened_tiles(layer, outline) as tiles:
        first, codes = tiles[0], {int(value) for value in set(sampled_values(tiles, outline).tolist())}
        text = " ".join(
            [layer.path.name, first.name.rpartition("/")[2], *first.tags().values(), *first.tags(1).values()]
        )
        colours = first.colormap(1) if first.colorinterp[0] == ColorInterp.palette else {}
    if legend := _recognised(codes, text, colours, {int(code) for code in layer.built or ()}):
        built, empty = legend.built if layer.built is None else layer.built, layer.empty
        water = tuple(code for code in legend.water if code not in map(int, built))
        return layer.model_copy(update={"built": built, "empty": water if empty is None else empty})
    if layer.built is None and layer.empty is None:
        problem = _(
            "The classes of {file} are not those of a known land-cover product. Say which of them are built, if any, "
            "and which are empty, such as water.",
            file=layer.path.name,
        )
        raise Question(problem, "built", sorted(codes))
    return layer


def _recognised(codes: set[int], text: str, colours: Colours, built: set[int]) -> Legend | None:
    """The codes must fit the legend, and something more must point to it: many legends share 1 to 9, or 10 to 100."""
    fitting = [legend for legend in LEGENDS if codes - {0} <= set(legend.codes)]
    has_rare_code = len(codes) >= 5 and any(code > 90 and code not in (100, 255) for code in codes)
    for candidates in (
        [legend for legend in fitting if re.search(legend.name_pattern, text, re.IGNORECASE)],
        [legend for legend in fitting if legend.suits(colours)],
        [legend for legend in fitting if built == set(legend.built) and min(built) >= 50],
        fitting if has_rare_code else [],
    ):
        if len({(legend.built, frozenset(codes.intersection(legend.water))) for legend in candidates}) == 1:
            return candidates[0]
    return None
