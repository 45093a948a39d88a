import sys

import pytest

import popengine
from popengine.cli import main


def command(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["popengine", *map(str, arguments)])
    with pytest.raises(SystemExit) as stopped:
        main()
    return stopped.value.code


def test_flags_override_the_region_file(small_region, tmp_path, monkeypatch, capsys):
    flags = ["--method", "area", "--cell-size", 250, "--seed", 7, "--no-validate", "--out", tmp_path]
    assert command(monkeypatch, "run", small_region, *flags) == 0
    region = popengine.open_run(tmp_path).record.region
    assert (region.model.method, region.cell_size_m, region.model.seed) == ("area", 250, 7)
    assert "simulated" in capsys.readouterr().out.lower()


@pytest.mark.parametrize(
    ("text", "flags", "named"),
    [
        ('name = "A"\n[[census]]\nboundary = "a.gpkg"', [], "boundary"),
        ('name = "A\n', [], "line 1"),
        ('format = 9\nname = "A"', [], "newer PopEngine"),
        ('name = "A"\n[[census]]\nboundaries = "gone.gpkg"', [], "gone.gpkg"),
        ('name = "A"\n[[census]]\nboundaries = "a.gpkg"', ["--method", "magic"], "popse"),
        ('name = "A"\n[[census]]\nboundaries = "a.gpkg"', ["--cell-size", 5], "25"),
    ],
)
def test_a_mistake_exits_with_2_and_names_its_cause(tmp_path, monkeypatch, capsys, text, flags, named):
    (tmp_path / "region.toml").write_text(text)
    assert command(monkeypatch, "run", tmp_path / "region.toml", "--out", tmp_path / "run", *flags) == 2
    assert named in capsys.readouterr().err
