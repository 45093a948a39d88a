"""Install PopEngine beside this file if need be, and open the dashboard. Needs only Python, on any system.

`python launch.py install` only installs. `python launch.py wheels` fills the folder `wheels`, from which a computer
without internet then installs. Any Python 3 may run this file: it looks for one that PopEngine supports.
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

VERSIONS = ("3.14", "3.13", "3.12", "3.11")
HERE = Path(__file__).absolute().parent
ENVIRONMENT = HERE / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
WHEELS = HERE / "wheels"
REQUIREMENTS = HERE / "requirements.txt"

PRINT_VERSION = """
import sys, sysconfig
has_wheels = sysconfig.get_platform() not in ("win32", "win-arm64") and not sysconfig.get_config_var("Py_GIL_DISABLED")
print("%d.%d" % sys.version_info[:2] if has_wheels else "")
"""


def version_of(*command: object) -> str:
    """A Python's version, or "" if it does not start, or is a build that the libraries have no wheels for."""
    try:
        output = subprocess.check_output([*map(str, command), "-c", PRINT_VERSION], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return output.decode().strip()


def usable_versions() -> list:
    """Wheels that were carried over from another computer fit only the version that they were fetched for."""
    fetched = [version for version in VERSIONS if any(WHEELS.glob(f"numpy-*-cp{version.replace('.', '')}-*"))]
    return fetched or list(VERSIONS)


def supported_python(versions: list) -> list:
    """The command for this Python if it will do, or else for the newest installed one that will."""
    others = [["py", f"-{version}"] if os.name == "nt" else [f"python{version}"] for version in versions]
    for command in ([sys.executable], *others):
        if version_of(*command) in versions:
            return command
    wanted = versions[0] if len(versions) == 1 else f"{versions[-1]} to {versions[0]}"
    sys.exit(f"PopEngine needs 64-bit Python {wanted}. Install it from python.org; other versions can stay.")


def prepare_environment() -> None:
    """Make `.venv`, or make it again if its Python is unsupported, does not start or has no pip."""
    versions = usable_versions()
    if version_of(PYTHON) not in versions or not any(PYTHON.parent.glob("pip*")):
        python = supported_python(versions)
        shutil.rmtree(ENVIRONMENT, ignore_errors=True)
        if subprocess.call([*python, "-m", "venv", str(ENVIRONMENT)]):
            sys.exit(f"{ENVIRONMENT} could not be made; the lines above say why.")


def pip(*arguments: object) -> None:
    if subprocess.call([str(word) for word in (PYTHON, "-m", "pip", "--disable-pip-version-check", *arguments)]):
        sys.exit("Installing failed; the lines above say why. docs/deployment.md tells how to install offline.")


def make_source_path_relative() -> None:
    """Up to 3.12.3, Python on Chinese Windows reads a .pth file as GBK, and will not start if it holds UTF-8."""
    for pattern in ("Lib/site-packages/*popengine*.pth", "lib/*/site-packages/*popengine*.pth"):
        for file in ENVIRONMENT.glob(pattern):
            file.write_text(os.path.relpath(HERE, file.parent), encoding="ascii")


def install() -> None:
    """Done again only when the pins or the project's metadata change, or the folder has moved."""
    prepare_environment()
    state = bytes(HERE) + REQUIREMENTS.read_bytes() + (HERE / "pyproject.toml").read_bytes()
    stamp = ENVIRONMENT / f".launched-{hashlib.sha256(state).hexdigest()[:12]}"
    if not stamp.exists():
        print("Installing PopEngine. This takes a few minutes, the first time only.", flush=True)
        for earlier in ENVIRONMENT.glob(".launched-*"):
            earlier.unlink()
        source = ["--no-index", "--find-links", WHEELS] if WHEELS.is_dir() else []
        pip("install", *source, "--no-deps", "-r", REQUIREMENTS, "-e", HERE)
        make_source_path_relative()
        stamp.touch()


if __name__ == "__main__":
    if sys.argv[1:] == ["wheels"]:
        prepare_environment()
        pip("wheel", "--wheel-dir", WHEELS, "--no-deps", "-r", REQUIREMENTS)
        pip("wheel", "--wheel-dir", WHEELS, "hatchling", "editables")
    else:
        install()
        if sys.argv[1:] != ["install"]:
            sys.exit(subprocess.call([str(PYTHON), "-m", "popengine", "dashboard", *sys.argv[1:]]))
