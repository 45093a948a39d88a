"""Ready-made questions, as SQL that planners can read and change."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil, lcm

from popengine.analysis.sql.queries import Limits, schema
from popengine.errors import PopEngineError
from popengine.messages import N_, _
from popengine.runs.run import Run

HIGHEST_NUMBER = 1_000_000_000
CELLS_AT_ONCE = 100_000_000
MOST_SQUARES = 2_000_000


@dataclass(frozen=True)
class ReadyQuestion:
    title: str
    sql: str
    """With `{number}` or `{other}` where the planner's number or the run to compare with goes."""
    number_label: str = ""
    number: float = 0
    """The default. Its type says whether fractions are allowed."""
    lowest: int = 0
    others: tuple[str, ...] = ()
    """The runs that it can compare with."""

    def sql_for(self, number: float | None = None, other: str | None = None) -> str:
        if number is not None and not self.lowest <= number <= HIGHEST_NUMBER:
            message = _("{label}: give a number from {lowest:,} to {highest:,}.")
            raise PopEngineError(message.format(label=_(self.number_label), lowest=self.lowest, highest=HIGHEST_NUMBER))
        return self.sql.format(number=number, other=other)


BY_UNIT = """\
SELECT unit, id, name, parent_name, round(people) AS people,
       round(area_km2, 2) AS area_km2, round(population / area_km2 / 100, 1) AS people_per_ha
FROM units
WHERE people > 0
ORDER BY people DESC"""

BY_PARENT = """\
SELECT parent_name, count(*) AS units, round(sum(people)) AS people
FROM units
GROUP BY parent, parent_name
ORDER BY people DESC"""

DENSEST = """\
WITH densest AS (SELECT * FROM cells ORDER BY people DESC LIMIT {number})
SELECT arg_max(name, fraction) AS name, round(people_per_ha, 1) AS people_per_ha,
       round(densest.people) AS people, round(lon, 5) AS lon, round(lat, 5) AS lat
FROM densest JOIN cell_units USING (row, col) JOIN units USING (unit)
GROUP BY lon, lat, densest.people, people_per_ha
ORDER BY densest.people DESC"""

FULLEST_BUILDINGS = """\
SELECT round(people) AS people, use, floors, round(floor_area_m2) AS floor_area_m2,
       round(lon, 5) AS lon, round(lat, 5) AS lat
FROM buildings
ORDER BY buildings.people DESC
LIMIT {number}"""

IN_CHOSEN_CELLS = """\
SELECT unit, sum(people) AS found
    FROM cell_units SEMI JOIN (SELECT row, col FROM cells WHERE {condition}) USING (row, col)
    GROUP BY unit"""

SHARE_BY_UNIT = """\
SELECT unit, name, parent_name, round(sum(found)) AS people,
       round(100 * sum(found) / nullif(population, 0), 1) AS share_pct
FROM chosen JOIN units USING (unit)
GROUP BY unit, name, parent_name, population
ORDER BY people DESC"""

CHANGE_BY_UNIT = """\
SELECT here.unit, coalesce(here.name, other.name) AS name, round(here.people - other.people) AS change,
       round(here.people) AS this_run, round(other.people) AS other_run
FROM units AS here FULL JOIN {other}.units AS other USING (level, id)
ORDER BY abs(change) DESC"""

CHANGE_BY_SQUARE = """\
WITH both_runs AS (
    SELECT x, y, lon, lat, people AS here, 0 AS other FROM cells
    UNION ALL
    SELECT x, y, lon, lat, 0, people FROM {other}.cells
)
SELECT round(sum(here - other)) AS change, round(sum(here)) AS this_run, round(sum(other)) AS other_run,
       round(avg(lon), 5) AS lon, round(avg(lat), 5) AS lat,
       square_x AS x, square_y AS y, SIDE AS square_m
FROM (SELECT *, (floor(x / SIDE) + 0.5) * SIDE AS square_x, (floor(y / SIDE) + 0.5) * SIDE AS square_y FROM both_runs)
GROUP BY square_x, square_y
ORDER BY abs(change) DESC"""


def ready_questions(runs: Mapping[str, Run]) -> list[ReadyQuestion]:
    """The questions that the first run can answer, alone or with one of the others."""
    (_name, run), *others = runs.items()
    questions = [ReadyQuestion(N_("People by census unit"), BY_UNIT)]
    if len(run.sql("SELECT 1 FROM parents LIMIT 1")):
        questions.append(ReadyQuestion(N_("People by larger unit"), BY_PARENT))
    dense = _people_where(run, "people_per_ha > {number}")
    questions += [
        ReadyQuestion(N_("The densest places"), DENSEST, N_("Number of cells"), 100, lowest=1),
        ReadyQuestion(N_("People living above a density"), dense, N_("People per hectare"), 50.0),
    ]
    if "buildings" in run.tables:
        title = N_("The buildings with the most residents")
        questions.append(ReadyQuestion(title, FULLEST_BUILDINGS, N_("Number of buildings"), 100, lowest=1))
    if "elevation_m" in set(schema(run)["name"]):
        low = _people_where(run, "elevation_m < {number}")
        title = N_("People living below an elevation")
        questions.append(ReadyQuestion(title, low, N_("Elevation in metres"), 10.0, lowest=-500))
    if aligned := tuple(name for name, other in others if _share_squares(run, other)):
        title, side_m = N_("Change between two runs, by 1 km square"), 1000
        if run.record.cells * (run.record.region.cell_size_m / side_m) ** 2 > MOST_SQUARES:
            title, side_m = N_("Change between two runs, by 10 km square"), 10_000
        questions.append(ReadyQuestion(title, CHANGE_BY_SQUARE.replace("SIDE", str(side_m)), others=aligned))
    if others:
        questions.append(
            ReadyQuestion(N_("Change between two runs, by census unit"), CHANGE_BY_UNIT, others=tuple(dict(others)))
        )
    return questions


def ready_limits(run: Run) -> Limits:
    """Some of the questions read every cell, so a large run is given more time."""
    return Limits(seconds=Limits().seconds * ceil(run.record.cells / CELLS_AT_ONCE))


def _people_where(run: Run, condition: str) -> str:
    """Each unit's people in the cells that meet a condition. A large run is joined in bands, to fit in memory."""
    if run.record.cells <= CELLS_AT_ONCE:
        return f"WITH chosen AS (\n    {IN_CHOSEN_CELLS.format(condition=condition)}\n)\n{SHARE_BY_UNIT}"
    from popengine.analysis.zonal import grid_of  # Only here, since `popengine query` starts without the GIS libraries.

    height, width = grid_of(run).shape
    rows = ceil(CELLS_AT_ONCE / 2 / width)
    in_band = IN_CHOSEN_CELLS.format(condition=f"{condition} AND row >= top AND row < top + {rows}")
    statements = [
        f"CREATE TEMP MACRO band(top) AS TABLE\n    {in_band}",
        "CREATE TEMP TABLE chosen AS FROM band(0)",
        *(f"INSERT INTO chosen FROM band({top})" for top in range(rows, height, rows)),
    ]
    return ";\n".join([*statements, SHARE_BY_UNIT])


def _share_squares(run: Run, other: Run) -> bool:
    """Whether the cells of both runs nest in the same 1 km squares."""
    sizes_m = (run.record.region.cell_size_m, other.record.region.cell_size_m)
    return run.record.crs == other.record.crs and lcm(*sizes_m, 1000) == 1000
