"""Recording a planner's choices and decisions in a census level."""

from collections.abc import Iterable, Mapping, Sequence

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.region import CensusLevel, Region

_ROWS_PREFIX = 'rows."'


def with_answers(level: Mapping[str, object], answers: Mapping[str, object]) -> dict[str, object]:
    """A census level's keys with answers laid over them. A question on rows has the key `rows."COLUMN"`."""
    keys = dict(level)
    for key, value in answers.items():
        if key.startswith(_ROWS_PREFIX):
            rows = keys.get("rows")
            keys["rows"] = {**(rows if isinstance(rows, dict) else {}), key[len(_ROWS_PREFIX) : -1]: value}
        else:
            keys[key] = value
    return keys


def with_level_keys(region: Region, number: int, seen: CensusLevel, answers: Mapping[str, object]) -> Region:
    """The region with new values for some keys of a level, unless those keys or its files changed since `seen`."""
    saved = dict(region.census[number]) if number < len(region.census) else {}
    changing = {key.partition(".")[0] for key in answers}
    if any(saved.get(key) != getattr(seen, key) for key in {"table", "boundaries", *changing}):
        raise changed_meanwhile()
    return region.changed(census=[*region.census[:number], with_answers(saved, answers), *region.census[number + 1 :]])


def changed_meanwhile() -> PopEngineError:
    return PopEngineError(_("Someone else has just changed this region, so your change was not saved. Please redo it."))


def with_group(level: CensusLevel, name: str, columns: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """A level's groups, and one more."""
    if not (name := name.strip()) or not columns:
        raise PopEngineError(_("Give the group a name, and choose the columns that it adds up."))
    if name.casefold() in map(str.casefold, [*level.groups, *level.counts]):
        raise PopEngineError(_("The name {name} is taken. Choose another.", name=name))
    return level.groups | {name: tuple(columns)}


def decided(
    level: CensusLevel,
    keys: Iterable[str],
    *,
    matches: dict[str, list[str]] | None = None,
    leave_out: bool = False,
    subtotal: bool | None = None,
) -> dict[str, object]:
    """A level's decisions, with those on the rows `keys` replaced; or undone, if no new one is given."""
    rows = dict.fromkeys(keys)
    # A row can be matched or left out only for as long as it stays marked as no subtotal.
    subtotals = {key: value for key, value in level.subtotals.items() if matches or leave_out or key not in rows}
    return {
        "matches": {key: value for key, value in level.matches.items() if key not in rows} | (matches or {}),
        "leave_out": [key for key in level.leave_out if key not in rows] + (list(rows) if leave_out else []),
        "subtotals": subtotals if subtotal is None else subtotals | dict.fromkeys(rows, subtotal),
    }
