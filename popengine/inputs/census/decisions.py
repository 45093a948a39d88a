"""The planner's decisions on rows, and the units that the links between rows and places make."""

import pandas as pd

from popengine.inputs.census.keys import references
from popengine.inputs.questions import some_of
from popengine.messages import _
from popengine.region import CensusLevel


def decide(
    links: dict[int, list[int]], rows: pd.DataFrame, places: pd.DataFrame, level: CensusLevel, notes: list[str]
) -> None:
    """Apply the planner's matches and omissions. One that names nothing in these files is reported and skipped."""
    row_of, place_of = references(rows[rows["status"] == "unplaced"]), references(places)
    blank_row_of = references(rows[rows["status"] == "no_count"])
    for key, targets in [*level.matches.items(), *((key, None) for key in level.leave_out)]:
        if targets is None and key not in row_of and key in blank_row_of:
            rows.at[blank_row_of[key], "status"] = "left_out"
            notes.append(_("{row} has no count, and was left out on purpose.", row=key))
            continue
        if key not in row_of or any(target not in place_of for target in targets or ()):
            notes.append(_("The decision on {row} was skipped: its row or boundary is not in the files.", row=key))
            continue
        row = row_of[key]
        about = {"row": rows.at[row, "name"] or key, "people": f"{rows.at[row, 'population']:,.0f}"}
        links[row] = [place_of[target] for target in targets or ()]
        if targets is None:
            rows.at[row, "status"] = "left_out"
            notes.append(_("{row} ({people} people) was left out on purpose.", **about))
        elif targets:
            names = [places.at[place, "name"] or places.at[place, "key"] for place in links[row]]
            notes.append(_("{row} ({people} people) was placed in {places}.", places=some_of(names), **about))


def connected(links: dict[int, list[int]], rows: pd.Index, places: pd.Index) -> tuple[pd.Series, pd.Series]:
    """A number for each row and place that is shared by all those linked to it, or -1 if it has no link."""
    leader: dict[int, int] = {}

    def lead(place: int) -> int:
        while leader.setdefault(place, place) != place:
            place = leader[place]
        return place

    for linked in links.values():
        for place in linked:
            leader[lead(place)] = lead(linked[0])
    row_units = pd.Series({row: lead(linked[0]) for row, linked in links.items() if linked}, dtype=int)
    place_units = pd.Series({place: lead(place) for place in leader}, dtype=int)
    return row_units.reindex(rows, fill_value=-1), place_units.reindex(places, fill_value=-1)
