"""Time `popengine run`, from raw layers with a cold cache, against WorldPop's method done plainly.

    python -m benchmarks.speed FOLDER [--only NAME] [--against CHECKOUT]

The plain side starts from ready covariates, with its libraries loaded, and uses every core: 500 trees, permutation
importance with 20 repeats, 10-fold validation, and `predict` on every cell. CHECKOUT holds another version of the
project, whose `--no-validate` run is timed too.
"""

import argparse
import re
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_score

from benchmarks.measuring import measure, measure_run
from benchmarks.prediction import problem_of, study_of
from popengine.region import read_region


def plain_seconds(region_file: Path) -> float:
    problem = problem_of("forest", *study_of(read_region(region_file)))
    rows, cells = problem.values.T, np.ascontiguousarray(np.hstack(problem.tiles).T)
    start = time.perf_counter()
    forest = RandomForestRegressor(500, random_state=0).fit(rows, problem.target)
    permutation_importance(forest, rows, problem.target, n_repeats=20, n_jobs=-1, random_state=0)
    cross_val_score(forest, rows, problem.target, cv=10, scoring="neg_mean_squared_error", n_jobs=-1)
    forest.set_params(n_jobs=-1).predict(cells)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="the table has their medians")
    parser.add_argument("--only", default="", help="a pattern that the names of the regions must hold")
    parser.add_argument("--against", type=Path)
    arguments, rows = parser.parse_args(), []
    paths = [
        path
        for path in arguments.folder.absolute().glob("*/region.toml")
        if re.search(arguments.only, path.parent.name)
    ]
    for path in sorted(paths) * arguments.repeats:
        quick, whole = measure_run(path, "--no-validate"), measure_run(path)
        row = {"region": path.parent.name, "plain_s": plain_seconds(path), "quick_s": quick.seconds}
        row |= {"validated_s": whole.seconds, "peak_gb": whole.peak_gb}
        row["bytes_a_cell"] = whole.disk_gb * 2**30 / whole.cells
        if arguments.against:
            with chdir(arguments.against):
                row["other_quick_s"] = measure_run(path, "--no-validate").seconds
        rows.append(row)
    table = pd.DataFrame(rows).groupby("region").median()
    ratios = {"quick/plain": table.quick_s / table.plain_s, "validated/quick": table.validated_s / table.quick_s}
    print(table.assign(**ratios).to_string(float_format="{:.2f}".format))
    print(f"popengine --help: {measure('-m', 'popengine', '--help').seconds:.2f} s")


if __name__ == "__main__":
    main()
