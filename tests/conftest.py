"""A small simulated region and a run of it, shared by the whole session."""

import os

import pytest

pytest_plugins = ["tests.plain_region"]


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """In the environment, so that servers and jobs started by tests use it too."""
    os.environ["POPENGINE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["POPENGINE_MIRROR"] = "nowhere://"  # No test may reach a publisher of open data.


@pytest.fixture(scope="session")
def small_region(tmp_path_factory):
    from benchmarks.simulation import simulate

    return simulate(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def small_run(small_region, tmp_path_factory):
    from popengine.pipeline import run

    return run(small_region, tmp_path_factory.mktemp("runs") / "first")


@pytest.fixture
def command(monkeypatch, capfdbinary):
    """Runs the command line in this process, and gives its exit code, output and messages."""
    from popengine.cli import main

    def command(*arguments):
        monkeypatch.setattr("sys.argv", ["popengine", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *(text.decode() for text in capfdbinary.readouterr())

    return command
