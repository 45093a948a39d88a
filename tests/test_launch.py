import importlib.util
import os
import re
import shutil
import subprocess
import tomllib
import venv
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture
def launch(tmp_path):
    """The launcher, in a folder with Chinese in its name."""
    (folder := tmp_path / "人口 工具").mkdir()
    spec = importlib.util.spec_from_file_location("launch", shutil.copy(ROOT / "launch.py", folder))
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_one_range_of_versions_is_stated_everywhere(launch):
    allowed = SpecifierSet(PROJECT["requires-python"]).filter(f"3.{minor}" for minor in range(30, 0, -1))
    assert tuple(allowed) == launch.VERSIONS
    for page in ("README.md", "PopEngine.bat", "docs/deployment.md"):
        stated = re.findall(r"Python (3\.\d+ (?:to|or) \S*\w)", (ROOT / page).read_text(encoding="utf-8"))
        assert set(stated) == {f"{launch.VERSIONS[-1]} to {launch.VERSIONS[0]}"}, page


def test_a_python_that_is_too_new_hands_over_to_a_supported_one(launch, monkeypatch):
    installed = {"3.12"}
    monkeypatch.setattr(
        launch,
        "version_of",
        lambda *command: next((v for v in installed if command[-1] in (f"-{v}", f"python{v}")), "3.15"),
    )
    assert launch.supported_python(launch.VERSIONS)[-1].endswith("3.12")
    installed.clear()
    with pytest.raises(SystemExit, match=r"needs 64-bit Python 3\.11 to"):
        launch.supported_python(launch.VERSIONS)


def test_wheels_from_another_computer_decide_the_version(launch):
    launch.WHEELS.mkdir()
    (launch.WHEELS / "numpy-2.4.0-cp313-cp313-win_amd64.whl").touch()
    assert launch.usable_versions() == ["3.13"]


def test_a_broken_environment_is_made_again_and_a_good_one_is_kept(launch):
    launch.PYTHON.parent.mkdir(parents=True)
    for name in ("pip", launch.PYTHON.name):
        (launch.PYTHON.parent / name).touch()
    launch.prepare_environment()
    assert launch.version_of(launch.PYTHON) in launch.VERSIONS
    (kept := launch.ENVIRONMENT / "kept").touch()
    launch.prepare_environment()
    assert kept.exists()


def test_python_starts_from_a_chinese_folder_whatever_the_systems_encoding(launch):
    venv.create(launch.ENVIRONMENT, symlinks=os.name != "nt")
    pth = next(launch.ENVIRONMENT.rglob("site-packages")) / "_editable_impl_popengine.pth"
    pth.write_text(str(launch.HERE), encoding="utf-8")
    launch.make_source_path_relative()
    assert pth.read_bytes().isascii()
    subprocess.run([launch.PYTHON, "-I", "-c", "import launch"], check=True)


def test_every_dependency_has_a_lower_bound_that_its_pin_meets():
    pins = dict(re.findall(r"(?m)^(\S+)==(\S+)", (ROOT / "requirements.txt").read_text(encoding="utf-8")))
    for requirement in map(Requirement, PROJECT["dependencies"]):
        assert ">=" in str(requirement.specifier) and pins[requirement.name] in requirement.specifier, requirement
