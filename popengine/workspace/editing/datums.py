"""Settling whether a region's files carry the offset of China's web maps."""

from pathlib import Path
from threading import Condition

from cachetools import LRUCache, cached

from popengine.errors import PopEngineError
from popengine.inputs.layers import offset_question
from popengine.inputs.questions import Question
from popengine.region import VECTOR_KINDS, Layer, Region
from popengine.workspace.editing.review import Review, review_of, version


def has_datum_choice(layer: Layer, review: Review) -> bool:
    """Nothing in a file from a Chinese web map shows that it is 500 m off, so a planner there must say."""
    return layer.kind in VECTOR_KINDS and bool(layer.datum or review.is_in_china)


@cached(LRUCache(16), lambda region: (repr(region), version(*region.files())), condition=Condition())
def offset_to_settle(region: Region) -> tuple[Path, Question] | None:
    """A file that another layer shows to be offset, with the question that would stop a run."""
    review = review_of(region)
    try:
        return offset_question(region, review.outline) if region.layers and review.is_in_china else None
    except PopEngineError:  # A layer that cannot be used has its own message.
        return None


def with_datum(region: Region, path: Path, datum: str) -> Region:
    """Set the datum of every layer and census level that reads its shapes from `path`."""
    return region.changed(
        census=[dict(level) | {"datum": datum} if level.boundaries == path else level for level in region.census],
        layers={
            name: dict(layer) | {"datum": datum} if layer.path == path else layer
            for name, layer in region.layers.items()
        },
    )
