"""The manual's examples work, its links lead somewhere, and its references leave nothing out."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import geopandas as gpd
import pytest
import typer.main
from typer.testing import CliRunner

import popengine
from popengine.cli import app
from popengine.region import CensusLevel, Layer, Region, Settings
from popengine.region.settings import Parameters, Search

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(?:\w+=\S+ )*(?:\S*/)?popengine (.*?)(?: +[>|] .*)?$", re.MULTILINE)
COMMANDS = typer.main.get_command(app).commands


def text_of(*pages):
    return "\n".join((ROOT / page).read_text(encoding="utf-8") for page in pages)


@pytest.fixture(scope="module")
def desk(small_region, small_run, tmp_path_factory):
    """A folder with every file that the examples name. The small region stands in for the bundled ones."""
    folder = shutil.copytree(small_region.parent, tmp_path_factory.mktemp("docs") / "desk")
    for bundled in ROOT.glob("data/*/region.toml"):
        shutil.copytree(small_region.parent, folder / bundled.parent.relative_to(ROOT))
    for name in ("RUN_DIR", "OTHER_RUN_DIR"):
        shutil.copytree(small_run.folder, folder / name)
    zones = small_run.shapes()[["geometry"]].head(2).assign(risk=["high", "low"])
    for name in ("districts.gpkg", "study_area.gpkg", "flood_zones.shp.zip"):
        zones.to_file(folder / name)
    (folder / "flood_zones.shp.zip").rename(folder / "flood_zones.zip")
    for name, site in zip(
        ("factories", "estates", "new_housing"), popengine.suggest_checks(small_run, 3).geometry, strict=True
    ):
        gpd.GeoDataFrame({"people": [10]}, geometry=[site], crs=zones.crs).to_file(folder / f"{name}.gpkg")
    small_run.shapes()[["id", "population"]].to_csv(folder / "totals_2026.csv", index=False)
    zones.centroid.to_crs(4326).get_coordinates().to_excel(folder / "clinics.xlsx", index=False)
    shutil.copy(folder / "greenness.tif", folder / "depth.tif")
    return folder


def run_command(line):
    """What would start a server or need a network is only parsed."""
    name, *arguments = shlex.split(line, comments=True)
    if "--dry-run" not in arguments and (name in ("dashboard", "download") or "--scheduler" in arguments):
        COMMANDS[name].make_context(name, arguments)
    else:
        result = CliRunner().invoke(app, [name, *arguments], catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("page", [page for page in PAGES if FENCE.search(text_of(page))], ids=lambda page: page.name)
def test_examples_work(page, desk, small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(desk, tmp_path / "desk"))
    names = {}
    for language, code in FENCE.findall(text_of(page)):
        if language == "toml":
            Region.model_validate({"name": "Part", "census": [{"boundaries": "a.gpkg"}]} | tomllib.loads(code))
        elif language == "python":
            exec(code, names)
        elif language == "sql":
            assert len(popengine.query(small_run, code).columns)
        else:
            for line in COMMAND.findall(code):
                run_command(line)


def test_links_lead_to_files_and_headings():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"]\((?!\w+:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text_of(page))):
            target = page.parent / file if file else page
            headings = re.findall(r"(?m)^#+ (.*)", text_of(target)) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_every_key_option_and_function_is_described():
    sections = (Region, CensusLevel, Layer, Settings, Parameters, Search)
    wanted = {
        ("region-file", "census-files", "layers", "model-settings", "adjusting"): [
            k for s in sections for k in s.model_fields
        ],
        ("command-line", "database", "exports", "open-data", "adjusting", "walking"): [
            (option.secondary_opts or option.opts)[0]
            for command in COMMANDS.values()
            for option in command.params
            if option.param_type_name == "option"
        ],
        ("python",): popengine.__all__,
    }
    for pages, names in wanted.items():
        text = text_of(*(f"docs/{page}.md" for page in pages))
        assert [name for name in names if not re.search(rf"[`\[. ]{name}(?![\w-])", text)] == []
