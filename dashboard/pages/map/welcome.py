"""What a newcomer needs: a line on what this is, and questions that one click answers."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dashboard.maps import Drawing, MapState, drawn_shapes
from dashboard.pages.map import side_panel
from dashboard.pages.map.subject import Subject
from dashboard.state import forget, recall, remember
from dashboard.widgets.actions import action
from dashboard.widgets.display import number, plain
from popengine.analysis.explain import fullest_cell
from popengine.messages import _
from popengine.outputs.maps import LON_LAT, cell_at

EXAMPLE_RADIUS_M = 1000


def show(subject: Subject, state: MapState, *, in_full: bool) -> None:
    questions: dict[str, tuple[str, Callable[[], None]]] = {
        "crowded": (_("Where is it most crowded?"), partial(_mark_most_crowded, subject, state)),
        "around": (_("How many live within 1 km of there?"), partial(_circle_most_crowded, subject, state)),
    }
    if subject.grid:
        questions["compare"] = (_("What does the grid add to the census?"), _compare_with_census)
    else:
        questions["largest"] = (_("Which unit has the most people?"), partial(_mark_largest, subject, state))
    with st.container(border=True, gap="xsmall", key="examples"):
        if in_full:
            st.markdown(
                _("**PopEngine** spreads a census over a fine grid, to show where people live. Try a question:")
            )
        for name, (question, mark) in questions.items():
            ask = partial(_ask, name, mark, state)
            action(question, f"example-{name}", ask, type="tertiary", icon=":material/arrow_forward:", wrap=True)
        if in_full:
            st.caption(_("Or click anywhere on the map, or draw an area with its tools to count the people in it."))


def show_answer(subject: Subject, state: MapState) -> None:
    """The last question's answer in words, for as long as the map is as that question left it."""
    question, marks = recall("map/answer", ("", ""))
    if marks != _marks(state):
        return
    if question == "compare":
        text = _("The census, on the right, has one figure for a whole unit. Drag the divider to see inside the units.")
    elif question == "largest":
        unit = subject.units.nlargest(1, "population").iloc[0]
        text = _("{unit} has the most people: {people}.", unit=unit["title"], people=number(unit["population"]))
    else:
        point = _most_crowded(subject)
        unit = subject.units.iloc[subject.units.distance(subject.projected(point)).argmin()]
        if question == "around":
            people = number(side_panel.people_in(subject, _circle(point)))
            text = _(
                "About {people} live within 1 km of the most crowded place, in {unit}.",
                people=people,
                unit=unit["title"],
            )
        else:
            density = number(cell_at(subject.grid, *point).per_ha if subject.grid else unit["people_per_ha"])
            text = _(
                "The most crowded place is in {unit}, with {density} per hectare.", unit=unit["title"], density=density
            )
    st.success(plain(text))


def _ask(question: str, mark: Callable[[], None], state: MapState) -> None:
    mark()
    remember("map/answer", [question, _marks(state)])


def _marks(state: MapState) -> str:
    return repr((state.point, state.drawings, recall("map/compare", None)))


def _circle(point: tuple[float, float]) -> Drawing:
    return {"type": "Point", "coordinates": list(point), "radius_m": EXAMPLE_RADIUS_M}


def _mark_most_crowded(subject: Subject, state: MapState) -> None:
    state.point = point = _most_crowded(subject)
    state.go_to(drawn_shapes([_circle(point)]))


def _circle_most_crowded(subject: Subject, state: MapState) -> None:
    circle = _circle(_most_crowded(subject))
    state.drawings = [*(drawing for drawing in state.drawings if drawing != circle), circle]
    state.point = None
    state.go_to(drawn_shapes([circle]))


def _mark_largest(subject: Subject, state: MapState) -> None:
    state.point = _inside(subject, "population")
    state.go_to(subject.units.nlargest(1, "population").geometry)


def _compare_with_census() -> None:
    forget("map/show")
    remember("map/compare", "census")


def _most_crowded(subject: Subject) -> tuple[float, float]:
    if subject.run is None:
        return _inside(subject, "people_per_ha")
    return fullest_cell(subject.run, subject.who)


def _inside(subject: Subject, column: str) -> tuple[float, float]:
    """A point in the unit that has the column's highest value."""
    point = subject.units.nlargest(1, column).representative_point().to_crs(LON_LAT).iloc[0]
    return point.x, point.y
