"""Time `popengine run`, from raw layers with a cold cache, against WorldPop's method done plainly.

    python -m benchmarks.speed FOLDER

The plain side starts from ready covariates, with its libraries loaded, and uses every core: 500 trees, permutation
importance with 20 repeats, 10-fold validation, and `predict` on every cell.
"""

import argparse
import time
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
    arguments, rows = parser.parse_args(), []
    for path in sorted(arguments.folder.glob("*/region.toml")) * arguments.repeats:
        quick, whole = measure_run(path, "--no-validate"), measure_run(path)
        rows.append((path.parent.name, plain_seconds(path), quick.seconds, whole.seconds, whole.peak_gb))
    table = pd.DataFrame(rows, columns=["region", "plain_s", "quick_s", "validated_s", "peak_gb"])
    table = table.groupby("region").median()
    ratios = {"quick/plain": table.quick_s / table.plain_s, "validated/quick": table.validated_s / table.quick_s}
    print(table.assign(**ratios).to_string(float_format="{:.2f}".format))
    print(f"popengine --help: {measure('-m', 'popengine', '--help').seconds:.2f} s")


if __name__ == "__main__":
    main()
