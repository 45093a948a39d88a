"""The methods that learn a weight for each cell, for dasymetric allocation."""

from popengine.methods.descriptions import LEARNER_LABELS, META_MODELS, METHODS, PARAMETER_LABELS, SEARCHES

__all__ = ["LEARNER_LABELS", "META_MODELS", "METHODS", "PARAMETER_LABELS", "SEARCHES"]
