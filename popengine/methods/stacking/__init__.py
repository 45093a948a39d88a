"""Stacked generalisation: learners, their tuning and the meta-model."""
