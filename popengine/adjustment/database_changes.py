"""Changing a copy of a run's database to its new totals. Only the units that change are touched."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from popengine.adjustment.newer_totals import containing
from popengine.adjustment.subunits import REST
from popengine.analysis.zonal.cell_shares import NO_BUILDING
from popengine.analysis.zonal.counts import further_counts_per_person
from popengine.runs.database import quoted, write_tables
from popengine.runs.run import Run

Database = duckdb.DuckDBPyConnection

# A cell keeps its raking, except for the `fixed` people of known and added sites, and each unit keeps its raked total.
# The cell's people are then those `kept` from unchanged units and the `fresh` ones of changed units.
MOVED_CELLS = """
    CREATE TEMP TABLE moved AS
    WITH exact AS (
        SELECT row, col, sum(c.people) AS everyone
        FROM cell_units c SEMI JOIN new_pieces USING (row, col) GROUP BY ALL
    ), raked AS (
        SELECT row, col, unit, everyone, old, new.people, before,
            if(everyone > 0 AND before > 0, before / everyone, 1) AS raking,
            (new.people - fixed) * raking + fixed AS fresh
        FROM new_pieces new JOIN exact USING (row, col)
        JOIN (SELECT row, col, people::DOUBLE AS before FROM cells) USING (row, col)
    ), scales AS (
        SELECT unit, (sum(old * raking) * growth + added) / nullif(sum(fresh), 0) AS scale
        FROM raked JOIN changed USING (unit) GROUP BY unit, growth, added
    )
    SELECT row, col, before, arg_max(unit, people) AS unit,
        round(greatest(everyone - sum(old), 0), 9) * raking AS kept, sum(fresh * coalesce(scale, 0)) AS fresh
    FROM raked JOIN scales USING (unit) GROUP BY row, col, before, everyone, raking
"""


def change_tables(
    database: Database, original: Run, growth: NDArray[np.float64], pieces: pd.DataFrame, rows: pd.DataFrame
) -> None:
    """`pieces` and `rows` are those of `divided_units`. The changed cells stay in the temporary table `moved`."""
    units = original.sql("SELECT unit, population, people FROM units ORDER BY unit")
    added = np.zeros(len(units))
    if len(pieces):
        added += np.bincount(pieces["unit"], pieces["people"] * (pieces["kind"] == "add"), len(units))
    changed = units.assign(
        growth=growth,
        added=added,
        divided=units["unit"].isin(pieces["unit"]),
        population=units["population"] * growth + added,
        people=units["people"] * growth + added,
    )
    rates = further_counts_per_person(original)
    changed = changed.join(pd.DataFrame(rates).add_prefix("rate_"))
    database.register("changed", changed[changed["divided"] | (growth != 1)])
    write_tables(database, {"growth": changed.loc[growth != 1, ["unit", "growth"]]})
    if len(pieces):
        _write_subunits(database, pieces, rows, (units["population"] - units["people"]).to_numpy() * growth)
    further = [quoted(name) for name in original.record.counts]
    _change_cells(database, further, divided=bool(len(pieces)))
    if original.record.format == 1:  # Later formats generate this column.
        per_ha = "people_per_ha = people * 1e4 / ? FROM moved WHERE cells.row = moved.row AND cells.col = moved.col"
        database.execute(f"UPDATE cells SET {per_ha}", [original.record.region.cell_size_m**2])
    _change_units(database, further)
    _change_parents(database, original, (changed["population"] - units["population"]).to_numpy())
    if "buildings" in original.tables:
        _change_buildings(database, pieces, rows, len(units))
        _keep_unmapped_shares(database)


def _write_subunits(
    database: Database, pieces: pd.DataFrame, rows: pd.DataFrame, unmapped: NDArray[np.float64]
) -> None:
    """A unit's `unmapped` people, who live beyond a drawn shape, belong to the rest of it."""
    first = len(unmapped)
    subunits = pieces[["unit", "kind", "correction", "people"]].assign(
        subunit=first + pieces.index,
        population=pieces["people"] + unmapped[pieces["unit"]] * (pieces["kind"] == REST),
        boundary=pd.array(shapely.to_wkb(pieces["shape"]), pd.ArrowDtype(pa.binary())),
    )
    cells = rows.assign(fraction=rows["fraction"] * (rows["building"] == NO_BUILDING))
    cells = cells.groupby(["row", "col", "piece"], as_index=False)[["fraction", "people"]].sum()
    piece = cells.pop("piece")
    cells = cells.assign(subunit=first + piece, unit=pieces["unit"].to_numpy()[piece])
    write_tables(database, {"subunits": subunits, "cell_subunits": cells})


def _change_cells(database: Database, further: list[str], *, divided: bool) -> None:
    """The changed units' cells are scaled together, so that each band's total moves by exactly what the census did."""
    from_subunits = """UNION ALL SELECT row, col, c.unit, 0, c.people, if(kind = 'rest', 0, c.people)
        FROM cell_subunits c JOIN subunits USING (subunit)"""
    database.execute(f"""
        CREATE TEMP TABLE new_pieces AS
        SELECT row, col, unit, sum(old) AS old, sum(people) AS people, sum(fixed) AS fixed FROM (
            SELECT row, col, unit, c.people AS old,
                if(changed.divided, 0, c.people * changed.growth) AS people, 0 AS fixed
            FROM cell_units c JOIN changed USING (unit) {from_subunits if divided else ""}
        ) GROUP BY ALL
    """)
    database.execute(MOVED_CELLS)
    rates = {"people": "1"} | {name: f"changed.rate_{number}" for number, name in enumerate(further)}
    for name, rate in reversed(rates.items()):
        mix = f"if(moved.before > 0, c.{name} / moved.before, {rate})" if name != "people" else "1"
        source = "moved JOIN changed USING (unit)"
        gain = _value(
            database, f"SELECT sum((changed.people - u.people) * {rate}) FROM units u JOIN changed USING (unit)"
        )
        joined = f"FROM {source} JOIN cells c USING (row, col)"
        wanted = gain + _value(database, f"SELECT sum((moved.before - moved.kept) * {mix}) {joined}")
        fresh = _value(database, f"SELECT sum(moved.fresh * {mix}) {joined}")
        database.execute(
            f"UPDATE cells c SET {name} = (moved.kept + moved.fresh * ?) * {mix} FROM {source}"
            " WHERE c.row = moved.row AND c.col = moved.col",
            [max(wanted / fresh, 0) if fresh > 0 else 0],
        )
    columns = ", ".join(f"{name} = new.people * {rate}" for name, rate in rates.items())
    database.execute(f"""
        UPDATE cell_units c SET {columns} FROM new_pieces new JOIN changed USING (unit)
        WHERE c.row = new.row AND c.col = new.col AND c.unit = new.unit
    """)


def _change_units(database: Database, further: list[str]) -> None:
    counts = "".join(f", {name} = changed.population * changed.rate_{number}" for number, name in enumerate(further))
    database.execute(f"""
        UPDATE units SET population = changed.population, people = changed.people {counts}
        FROM changed WHERE units.unit = changed.unit;
        UPDATE units SET grid_people = grid_people + gains.gain FROM (
            SELECT c.unit, sum(c.fraction * (cells.people - moved.before)) AS gain
            FROM moved JOIN cells USING (row, col) JOIN cell_units c USING (row, col) GROUP BY ALL
        ) gains WHERE units.unit = gains.unit
    """)


def _change_parents(database: Database, original: Run, gain: NDArray[np.float64]) -> None:
    if not gain.any():
        return
    units, parents = original.shapes(), original.shapes("parents")
    by_parent = np.zeros(len(parents))
    direct = units["parent"].fillna(-1).to_numpy(int)
    for _level, at_level in parents.groupby("level"):
        parent = np.append(at_level.index, -1)[containing(at_level.geometry, units.geometry)]
        parent = np.where(np.isin(direct, at_level.index), direct, parent)
        by_parent += np.bincount(parent[parent >= 0], gain[parent >= 0], len(parents))
    database.register("gains", pd.DataFrame({"parent": parents.index, "gain": by_parent}))
    database.execute("UPDATE parents SET population = population + gain FROM gains WHERE parents.parent = gains.parent")


def _change_buildings(database: Database, pieces: pd.DataFrame, rows: pd.DataFrame, first_subunit: int) -> None:
    database.execute("""
        CREATE TEMP TABLE touched AS SELECT DISTINCT building FROM building_cells SEMI JOIN changed USING (unit);
        DELETE FROM building_cells WHERE unit IN (SELECT unit FROM changed WHERE divided);
        UPDATE building_cells b SET people = b.people * growth FROM changed WHERE b.unit = changed.unit
    """)
    if len(pieces):
        homes = rows[rows["building"] != NO_BUILDING]
        piece = homes.pop("piece")
        database.register("homes", homes.assign(subunit=first_subunit + piece, unit=pieces["unit"].to_numpy()[piece]))
        database.execute(
            "ALTER TABLE building_cells ADD subunit INTEGER; INSERT INTO building_cells BY NAME FROM homes"
        )
    database.execute("""
        UPDATE buildings SET people = coalesce(total, 0) FROM touched LEFT JOIN (
            SELECT building, sum(people) AS total FROM building_cells SEMI JOIN touched USING (building) GROUP BY ALL
        ) USING (building) WHERE buildings.building = touched.building
    """)


def _keep_unmapped_shares(database: Database) -> None:
    """The people placed where buildings look missing stay the same share of their cell or unit."""
    database.execute("""
        UPDATE cells SET people_unmapped = people_unmapped * cells.people / moved.before FROM moved
        WHERE cells.row = moved.row AND cells.col = moved.col AND moved.before > 0;
        UPDATE cell_units c SET people_unmapped = people_unmapped * new.people / new.old FROM new_pieces new
        WHERE c.row = new.row AND c.col = new.col AND c.unit = new.unit AND new.old > 0;
        UPDATE units SET people_unmapped = total FROM (
            SELECT unit, sum(people_unmapped) AS total FROM cell_units SEMI JOIN changed USING (unit) GROUP BY unit
        ) sums WHERE units.unit = sums.unit
    """)


def _value(database: Database, query: str) -> float:
    return database.sql(query).fetchall()[0][0] or 0.0
