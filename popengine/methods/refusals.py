"""Refusing the settings that a method would ignore or change."""

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.methods.descriptions import METHODS
from popengine.methods.stacking.learners import MAX_CATBOOST_DEPTH, parameter_names
from popengine.region.settings import CELL_TREES, Parameters, Search, Settings


def unread_settings(settings: Settings) -> list[str]:
    """The keys of `[model]` that are set, but that only other methods read."""
    others = {key for method in METHODS.values() for key in method.settings} - {*METHODS[settings.method].settings}
    return sorted(key for key in others if getattr(settings, key) != getattr(Settings(), key))


def refuse_unused_settings(settings: Settings) -> None:
    """Called before a run and not when a file is read, since a stored run must open whatever its settings were."""
    method = METHODS[settings.method]
    read: dict[str, tuple[str, ...]] = {
        name: tuple(parameter_names(name)) for name in settings.learners or method.learners
    }
    if method.cell_parameters:
        read[CELL_TREES] = method.cell_parameters
    unread = unread_settings(settings) or [
        f"parameters.{name}.{key}"
        for name, given in settings.parameters.items()
        for key in given.model_dump(exclude_none=True)
        if key not in read.get(name, ())
    ]
    if unread:
        message = _(
            "The method {method} does not use {keys}. Remove that from the settings, or choose another method.",
            method=settings.method,
            keys=", ".join(f"`{key}`" for key in unread),
        )
        raise PopEngineError(message)
    parameters = {str(name): given for name, given in settings.parameters.items()}
    for name, most in ((CELL_TREES, method.max_depth), ("catboost", MAX_CATBOOST_DEPTH)):
        if name in read and _deepest(parameters.get(name, Parameters()), settings.search) > most:
            raise PopEngineError(_("The depth of `{name}` can be at most {most}. Lower it.", name=name, most=most))


def _deepest(given: Parameters, search: Search) -> int:
    """The greatest depth that was asked for. A search's default range stops wherever the learner does."""
    if given.depth:
        return given.depth
    return search.depth[1] if search.kind != "none" and search.depth != Search().depth else 0
