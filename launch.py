"""Install PopEngine beside this file if need be, and open the dashboard. Needs only Python, on any system.

`python launch.py wheels` fills the folder `wheels`, from which a computer without internet then installs.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).absolute().parent
ENVIRONMENT = HERE / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
WHEELS = HERE / "wheels"
REQUIREMENTS = HERE / "requirements.txt"


def pip(*arguments: object) -> None:
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    command = [PROGRAMS / "python", "-m", "pip", "--disable-pip-version-check", *arguments]
    if subprocess.call([str(word) for word in command]):
        sys.exit("Installing failed; the lines above say why. docs/deployment.md tells how to install offline.")


def install() -> None:
    """Done again only when the pins change or the folder has moved."""
    stamp = ENVIRONMENT / f".launched-{hashlib.sha256(bytes(HERE) + REQUIREMENTS.read_bytes()).hexdigest()[:12]}"
    if not stamp.exists():
        print("Installing PopEngine. This takes a few minutes, the first time only.", flush=True)
        source = ["--no-index", "--find-links", WHEELS] if WHEELS.is_dir() else []
        pip("install", *source, "--no-deps", "-r", REQUIREMENTS, "-e", HERE)
        stamp.touch()


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036  This file is the first that an old Python meets.
        sys.exit("PopEngine needs Python 3.11 or later.")
    if sys.argv[1:] == ["wheels"]:
        pip("wheel", "--wheel-dir", WHEELS, "--no-deps", "-r", REQUIREMENTS)
        pip("wheel", "--wheel-dir", WHEELS, "hatchling", "editables")
    else:
        install()
        sys.exit(subprocess.call([PROGRAMS / "python", "-m", "popengine", "dashboard", *sys.argv[1:]]))
