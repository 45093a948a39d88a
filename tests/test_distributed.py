import numpy as np
import psutil
from distributed import LocalCluster

import popengine
from popengine.grid import tiles
from tests.toys import people_grid


def test_a_cluster_gives_the_local_grid_though_a_worker_is_killed(small_region, small_run, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_CELLS", 14)
    killed = []
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:

        def kill_a_worker(step, done, total):
            if step == "Weighing the cells" and done == 3:
                killed.append(psutil.Process(cluster.workers[0].pid))
                killed[0].kill()

        address = cluster.scheduler_address
        done = popengine.run(small_region, tmp_path / "run", validate=False, scheduler=address, progress=kill_a_worker)
    assert killed
    np.testing.assert_allclose(people_grid(done), people_grid(small_run), rtol=1e-4)
