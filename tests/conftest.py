"""A small simulated region and a run of it, shared by the whole session."""

import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """In the environment, so that servers and jobs started by tests use it too."""
    os.environ["POPENGINE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["POPENGINE_MIRROR"] = "nowhere://"  # No test may reach a publisher of open data.


@pytest.fixture(scope="session")
def small_region(tmp_path_factory):
    from popengine.simulation import simulate

    return simulate(tmp_path_factory.mktemp("small"))


@pytest.fixture(scope="session")
def small_run(small_region, tmp_path_factory):
    from popengine.pipeline import run

    return run(small_region, tmp_path_factory.mktemp("runs") / "first")
