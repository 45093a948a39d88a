"""The scales of the maps that answer a planner's question."""

from collections.abc import Sequence

import numpy as np

from popengine.messages import _
from popengine.outputs.maps.colours import SEQUENTIAL, Scale

CLEAR = "#00000000"
NOT_SERVED = "#d7301f"


def class_scale(title: str, limits: Sequence[float]) -> Scale:
    """A colour for the values above each limit, and none for those up to the first."""
    return Scale(title, tuple(limits), (CLEAR, *_blues(len(limits))))


def walk_scale(minutes: Sequence[float]) -> Scale:
    """Darker for a shorter walk, and red past the longest."""
    return Scale(_("Minutes' walk"), tuple(minutes), (*reversed(_blues(len(minutes))), NOT_SERVED))


def unserved_scale(least_people: float) -> Scale:
    """For a grid of people, drawn under the homes that are served."""
    return Scale("", (least_people,), (CLEAR, NOT_SERVED))


def _blues(count: int) -> list[str]:
    return [SEQUENTIAL[pick] for pick in np.linspace(1, len(SEQUENTIAL) - 2, count).round().astype(int)]
