"""The baseline that is WorldPop's method: one random forest on the means of whole units."""

import numpy as np

from popengine.methods.density import DensityMethod, DensityModel
from popengine.methods.interface import Counts
from popengine.methods.stacking.stack import Stack
from popengine.methods.trees.ensemble import constant
from popengine.methods.trees.random_forest import grow_forest

TREES = 500


class Forest(DensityMethod):
    inhabited_only = False

    def fit(self, counts: Counts) -> DensityModel:
        values, target, usable = self.rows(counts.members[counts.finest], counts.people[counts.finest])
        trees = grow_forest(values, target, TREES, self.settings.seed).trees if usable.any() else constant(0.0)
        return DensityModel(self.covariates, Stack({"random_forest": trees}, np.ones(1)), self.inhabited_only)
