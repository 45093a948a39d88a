"""Fitting a stack, as both papers do it: a linear meta-model on the learners' out-of-fold predictions."""

from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LinearRegression, RidgeCV

from popengine.errors import PopEngineError
from popengine.messages import _
from popengine.methods import METHODS
from popengine.methods.stacking.learners import Values, estimator, fit_learner
from popengine.methods.stacking.stack import Stack, standardised
from popengine.methods.stacking.tuning import FOLDS, best_of, random_folds, search_learner
from popengine.methods.trees.ensemble import Ensemble, filled
from popengine.parallel import Workers
from popengine.region.settings import LearnerName, Parameters, Search, Settings

MIN_UNITS = 10


def need_units(units: int, least: int, settings: Settings) -> None:
    if units < least:
        message = _(
            "The method {method} needs at least {least} census units with people to learn from, and has {units}. "
            'Choose the method "cells", which works with any number, or add a finer census level.',
            method=settings.method,
            least=MIN_UNITS,
            units=units,
        )
        raise PopEngineError(message)


def fit_stack(values: NDArray, target: NDArray, settings: Settings, *, standardise: bool = False) -> Stack:
    """The stack that the settings describe, tuned if they ask for it, on `values` that are covariates by rows."""
    # The hold-out leaves a fit fewer rows than the region has, so only a fit that cannot be made is refused here.
    need_units(len(target), 2, settings)
    scaling = _scaling(values) if standardise else None
    values, rows = standardised(values, scaling), len(target)
    parameters, search = _tuned(values, target, settings)
    folds = random_folds(rows, FOLDS, settings.seed)
    trainings = [*(train for train, test in folds), np.arange(rows)]

    def fit(task: tuple[NDArray, LearnerName]) -> Ensemble:
        train, name = task
        return fit_learner(name, parameters[name], values[:, train], target[train], settings.seed, rows)

    fitted = Workers().map(fit, list(product(trainings, parameters)))
    out_of_fold = np.empty((rows, len(parameters)))
    for (_train, test), member in product(folds, range(len(parameters))):
        out_of_fold[test, member] = next(fitted).predict(values[:, test])
    ridge = (settings.meta_model or METHODS[settings.method].meta_model) == "ridge"
    meta = (RidgeCV() if ridge else LinearRegression()).fit(out_of_fold, target)
    return Stack(dict(zip(parameters, fitted, strict=True)), meta.coef_, meta.intercept_, scaling, parameters, search)


def without_search(settings: Settings, stack: Stack) -> Settings:
    """Settings that give the parameters which a stack's search found."""
    parameters = {name: Parameters(**values) for name, values in stack.parameters.items()}
    return settings.model_copy(update={"parameters": parameters, "search": Search()})


def given_parameters(settings: Settings) -> dict[LearnerName, Values]:
    names = settings.learners or METHODS[settings.method].learners
    return {name: settings.parameters.get(name, Parameters()).model_dump(exclude_none=True) for name in names}


def _tuned(
    values: NDArray, target: NDArray, settings: Settings
) -> tuple[dict[LearnerName, Values], pd.DataFrame | None]:
    given = given_parameters(settings)
    for name in given:
        # Libraries are loaded now, since threads that import at the same time can see half-made modules.
        estimator(name, {}, settings.seed, len(target))
    if settings.search.kind == "none":
        return given, None
    share = settings.search.model_copy(update={"seconds": settings.search.seconds / len(given)})
    trials = {name: search_learner(name, given[name], values, target, share, settings.seed) for name in given}
    table = pd.concat(trials, names=["learner"]).reset_index("learner").reset_index(drop=True)
    return {name: given[name] | best_of(trials[name]) for name in given}, table


def _scaling(values: NDArray) -> tuple[NDArray, NDArray]:
    known = filled(values)[0]
    spread = known.std(axis=1, keepdims=True)
    return known.mean(axis=1, keepdims=True), np.where(spread > 0, spread, 1)
