"""The ways to learn where people live."""

from pkgutil import resolve_name

from popengine.methods.interface import Method

_METHODS = {
    "cells": "cells:CellStack",
    "popse": "popse:Popse",
    "yuxi": "yuxi:Yuxi",
    "forest": "forest:Forest",
    "area": "area:Even",
}


def method_named(name: str) -> type[Method]:
    """A method's class. It is imported only now, because its learners take seconds to load."""
    return resolve_name(f"{__name__}.{_METHODS[name]}")
