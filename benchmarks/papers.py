"""Time the search, stack and prediction of `popse` and `yuxi` against the plain library calls.

    python -m benchmarks.papers [--size-km 124]

Times are CPU seconds, so the ratios hold on any number of cores. The plain search would take hours: three of its
candidates are timed for each learner, at the middle depth with the fewest, the middle and the most trees, and scaled.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

from benchmarks.prediction import Problem, compare, plain_stack, problem_of, simulated_study, timed
from benchmarks.simulation import FULL_SIZE_KM
from popengine.methods import METHODS
from popengine.methods.stacking.fitting import fit_stack
from popengine.methods.stacking.learners import estimator, parameter_names
from popengine.methods.stacking.tuning import FOLDS, best_of, random_folds, search_learner
from popengine.region.settings import LearnerName, Parameters, Search, Settings


def search(name: LearnerName, problem: Problem) -> tuple[dict, Parameters]:
    grid, rows, keys = Search(kind="grid"), len(problem.target), parameter_names(name)
    trials, seconds = timed(search_learner, name, {}, problem.values, problem.target, grid, 0)
    trees, depth = [grid.trees[0], sum(grid.trees) // 2, grid.trees[1]], sum(grid.depth) // 2
    plain = GridSearchCV(
        estimator(name, {}, 0, rows),
        {keys["trees"]: trees, keys["depth"]: [depth]},
        scoring="neg_mean_squared_error",
        cv=random_folds(rows, FOLDS, 0),
        refit=False,
    )
    plain_seconds = timed(plain.fit, problem.values.T, problem.target)[1] * len(trials) / len(trees)
    ours = trials[(trials.depth == depth) & trials.trees.isin(trees)].rmse
    difference = np.abs(ours - np.sqrt(-plain.cv_results_["mean_test_score"])).max()
    return {"plain_s": plain_seconds, "ours_s": seconds, "difference": difference}, Parameters(**best_of(trials))


def steps(problem: Problem) -> pd.DataFrame:
    searches = {name: search(name, problem) for name in METHODS[problem.method].learners}
    settings = Settings(method=problem.method, parameters={name: best for name, (row, best) in searches.items()})
    stack, seconds = timed(fit_stack, problem.values, problem.target, settings)
    plain, plain_seconds = timed(plain_stack(settings, len(problem.target)).fit, problem.values.T, problem.target)
    difference = np.abs(stack.weights - plain.final_estimator_.coef_).max()
    table = pd.DataFrame(
        {f"search {name}": row for name, (row, best) in searches.items()}
        | {"stack": {"plain_s": plain_seconds, "ours_s": seconds, "difference": difference}}
        | {"predict": compare(stack.predict, plain.predict, problem.tiles)}
    ).T
    table.loc["all"] = table.agg({"plain_s": "sum", "ours_s": "sum", "difference": "max"})
    return table.assign(ratio=table.plain_s / table.ours_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size-km", type=float, default=FULL_SIZE_KM)
    with TemporaryDirectory() as folder:
        study, counts = simulated_study(Path(folder), parser.parse_args().size_km)
        for method in (name for name, described in METHODS.items() if described.learners):
            problem = problem_of(method, study, counts)
            print(problem, steps(problem).to_string(float_format="{:.4g}".format), sep="\n", flush=True)


if __name__ == "__main__":
    main()
