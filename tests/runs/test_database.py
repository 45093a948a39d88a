import numpy as np
import pytest

from popengine.runs import database


@pytest.mark.parametrize("sizes", [[0], [3], [16], [0, 7, 9, 0, 40, 1], [8] * 6])
def test_a_table_written_in_parts_has_every_row_in_order(tmp_path, monkeypatch, sizes):
    monkeypatch.setattr(database, "ROW_GROUP", 8)
    numbers = np.arange(sum(sizes))
    with database.create_database(tmp_path / "parts.duckdb") as connection:
        table = database.Appender(connection, "parts")
        for part in np.split(numbers, np.cumsum(sizes)[:-1]):
            table.add({"number": part})
        table.flush()
        assert [number for (number,) in connection.sql("FROM parts").fetchall()] == numbers.tolist()
